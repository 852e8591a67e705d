"""PyTorch's dropout ops on the enabled run. A mask is drawn again for the backward pass."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _native
from ..kernels import Shard
from .draws import DROPOUT_KERNEL, draw, leader_of
from .patches import DEVICE_KEYS, Patches, aten_op
from .positions import Place, apart, describe, ranks, take
from .shards import is_distributed, local_part

_PLAIN = (Tensor, torch.nn.Parameter)
_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_NO_LEADER = -1

# They are made of bernoulli_, which ranks share outside a step unless they are told otherwise.
OTHER_DROPOUTS = [
    f"{name}{suffix}"
    for name in ("alpha_dropout", "feature_dropout", "feature_alpha_dropout")
    for suffix in ("", "_")
]


def _drop(x: Tensor, place: Place, p: float, shard: Shard | None = None) -> Tensor:
    x, y = x.detach(), torch.empty_like(x)
    draw(place, "dropout", y, (x, p), shard)
    return y


class Drop(torch.autograd.Function):
    """Dropout is linear, so its gradient is the same map, to any order."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, place: Place, p: float, shard: Shard | None) -> Tensor:
        ctx.how = place, p, shard
        return _drop(x, place, p, shard)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _again(grad, *ctx.how), None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: None) -> Tensor:
        return _again(tangent, *ctx.how)


def is_plain(x: Tensor) -> bool:
    return (
        type(x) in _PLAIN
        and not torch._C._len_torch_dispatch_stack()
        and torch._C._has_storage(x)  # a batch of gradients has none
    )


def _is_eager(x: Tensor) -> bool:
    """The kernel in C asks this before it draws."""
    ranks.update()
    return type(x) is Tensor and not torch._C._len_torch_dispatch_stack()


def _again(x: Tensor, place: Place, p: float, shard: Shard | None) -> Tensor:
    if not is_plain(x):
        return _times_factors(x, place, p, shard)
    y: Tensor = Drop.apply(x, place, p, shard) if x.requires_grad else _drop(x, place, p, shard)
    return y


def _times_factors(x: Tensor, place: Place, p: float, shard: Shard | None = None) -> Tensor:
    """The same values as _drop gives, through an op that every kind of tensor has."""
    dtype = torch.float64 if x.dtype in (torch.float64, torch.complex128) else torch.float32
    with torch.utils._python_dispatch._disable_current_modes():
        factors = _drop(torch.ones(x.shape, dtype=dtype, device=x.device), place, p, shard)
    return (x * factors).to(x.dtype)


# ---- For the compiler and for DTensor, the place is a tensor that one op hands to another ----


@torch.library.custom_op(
    "seedwell::take_place", mutates_args=(), tags=(torch.Tag.nondeterministic_seeded,)
)
def _take_place(like: Tensor, shape: list[int], leader: int) -> Tensor:
    place = take(like, tuple(shape), True, None if leader == _NO_LEADER else leader)
    return torch.tensor(place, device="cpu")


@torch.library.custom_op("seedwell::dropout", mutates_args=())
def _drop_at(x: Tensor, place: Tensor, p: float, whole: list[int], start: list[int]) -> Tensor:
    return _drop(x, tuple(place.tolist()), p, Shard(tuple(whole), tuple(start)) if whole else None)


def _keep_place(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[1])
    ctx.rest = inputs[2:]


_take_place.register_fake(lambda *_: torch.empty(6, dtype=torch.int64, device="cpu"))
_drop_at.register_fake(lambda x, *_: torch.empty_like(x))
_drop_at.register_autograd(
    lambda ctx, grad: (_drop_at(grad, *ctx.saved_tensors, *ctx.rest), None, None, None, None),
    setup_context=_keep_place,
)


def _drop_distributed(x: Any, p: float) -> Tensor:
    from torch.distributed.tensor import Replicate

    placements = [Replicate() if each.is_partial() else each for each in x.placements]
    x = x.redistribute(placements=placements) if tuple(placements) != x.placements else x
    local, shard = local_part(x, None)
    assert shard is not None
    place = _take_place(local.new_empty(()), list(x.shape), leader_of(x))
    y = _drop_at(local, place, p, list(shard[0]), list(shard[1]))
    whole: Tensor = x.from_local(y, x.device_mesh, placements, shape=x.shape, stride=x.stride())
    return whole


def dropout(x: Tensor, p: float, train: bool, place: Place | None = None) -> Tensor:
    if not train and 0 <= p <= 1 or p == 0:
        return x
    y: Tensor
    if not 0 <= p <= 1 or not (x.dtype in _FLOATS or x.is_complex()):
        y = torch.ops.aten.dropout.default._op_dk(_COMPOSITE, x, p, train)
    elif is_plain(x) and x.dtype in _FLOATS:
        y = Drop.apply(x, place or take(x, x.shape, True), p, None)
    elif is_distributed(x):
        y = _drop_distributed(x, p)
    elif not torch._C._len_torch_dispatch_stack():
        y = _times_factors(x, take(x, x.shape, True), p)
    else:
        place_tensor = _take_place(x.new_empty(()), list(x.shape), _NO_LEADER)
        if x.is_complex():
            return x * _drop_at(torch.ones_like(x.real), place_tensor, p, [], [])
        y = _drop_at(x, place_tensor, p, [], [])
    return y


_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def _dropout_(x: Tensor, p: float, train: bool) -> Tensor:
    if not train and 0 <= p <= 1 or p == 0:
        return x
    wide = torch.promote_types(x.dtype, torch.float32)
    return x.mul_(dropout(torch.ones_like(x, dtype=wide), p, train))


def native_dropout(x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    """Also gives the mask, which is true where an element is kept."""
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    place, dropped = take(x, x.shape, True), torch.empty_like(x, dtype=torch.bool)
    draw(place, "bernoulli", dropped, (p,))
    y = _drop(x, place, p) if x.dtype in _FLOATS else _times_factors(x, place, p)
    return y, dropped.logical_not_()


def _apart_by_rank(name: str) -> Callable[..., Tensor]:
    op = aten_op(name)

    def kernel(x: Tensor, p: float, train: bool) -> Any:
        if not train or describe().is_in_step:
            return op._op_dk(_COMPOSITE, x, p, train)
        with apart(True):
            return op._op_dk(_COMPOSITE, x, p, train)

    return kernel


def install(patches: Patches) -> None:
    exchange = Tensor.__dlpack_c_exchange_api__
    in_c = _native.steps_kernel(DROPOUT_KERNEL, "dropout", (), None, exchange, dropout, _is_eager)
    for key in DEVICE_KEYS:
        kernels = {"dropout": in_c if key == "CPU" else dropout, "dropout_": _dropout_}
        patches.override("native_dropout", key, native_dropout)
        for name in (*kernels, *OTHER_DROPOUTS):
            kernel = kernels.get(name) or _apart_by_rank(name)
            patches.override(name, f"Autograd{key}", kernel)
            patches.override(name, key, kernel)  # inference mode skips autograd
