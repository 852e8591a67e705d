"""Fills in place, as torch.nn.init does, from a Cursor or a Draw.

With `shard`, the tensor is that part of a larger one: it gets the values that the whole would have
there, and fans are those of the whole. A DTensor knows its own shard.
"""

import math
from typing import Any, Literal, TypeVar

import torch
from torch._subclasses.fake_tensor import is_fake

from .._native import Source
from .._pytorch import is_wrapper
from ..errors import InvalidError
from ..kernels import Shard
from .shards import MOST_AXES, is_distributed, local_part

T = TypeVar("T", bound=torch.Tensor)
Mode = Literal["fan_in", "fan_out"]


def _fill(op: str, tensor: T, source: Source, shard: Shard | None, **params: float) -> T:
    local, shard = local_part(tensor.detach(), shard)
    if local.is_meta or is_fake(local):
        return tensor  # as in PyTorch, it takes no draw
    params = {name: float(value) for name, value in params.items()}
    if _is_in_reach(local):
        _fill_plain(op, local, source, shard, params)
    else:
        values = torch.empty(local.shape, dtype=local.dtype, device="cpu")
        flat = values.view(-1) if values.ndim >= MOST_AXES and shard is None else values
        _fill_plain(op, flat, source, shard, params)
        local.copy_(values)
    if is_distributed(tensor):
        torch.autograd.graph.increment_version(tensor)
    return tensor


def _is_in_reach(tensor: torch.Tensor) -> bool:
    is_lazy = tensor.is_conj() or tensor.is_neg()
    is_plain = (
        not is_wrapper(tensor) and not is_lazy and tensor.ndim + tensor.is_complex() <= MOST_AXES
    )
    return is_plain and (tensor.is_cpu or tensor.is_cuda)


def _fill_plain(
    op: str, tensor: torch.Tensor, source: Source, shard: Shard | None, params: dict[str, float]
) -> None:
    if tensor.is_complex():
        tensor, shard = torch.view_as_real(tensor), shard and _shard_of_parts(shard)
        if op == "normal":  # the two parts share the variance
            params["std"] *= math.sqrt(0.5)
    draw, threads = getattr(source, op), torch.get_num_threads()
    try:
        draw(out=tensor, shard=shard, threads=threads, **params)
    except InvalidError:
        # PyTorch takes bounds that meet, or that meet in this dtype. The call still takes its draw,
        # so that later tensors get the same numbers whatever this one's gain.
        bounds = [params.get("low", math.nan), params.get("high", math.nan)]
        low, high = (
            torch.tensor(bounds, dtype=tensor.dtype, device="cpu").tolist()
            if tensor.is_floating_point()
            else (0, 1)
        )
        if not (bounds[0] <= bounds[1] and low == high and math.isfinite(low)):
            raise
        draw(out=tensor, shard=shard, threads=threads).fill_(low)


def _shard_of_parts(shard: Shard) -> Shard:
    """That of a complex tensor's real and imaginary parts."""
    shape, start = ((each,) if isinstance(each, int) else tuple(each) for each in shard)
    if len(shape) == 1:
        return Shard((2 * shape[0],), (2 * start[0],))
    return Shard((*shape, 2), (*start, 0))


def uniform_(
    tensor: T, source: Source, a: float = 0.0, b: float = 1.0, *, shard: Shard | None = None
) -> T:
    return _fill("uniform", tensor, source, shard, low=a, high=b)


def normal_(
    tensor: T, source: Source, mean: float = 0.0, std: float = 1.0, *, shard: Shard | None = None
) -> T:
    return _fill("normal", tensor, source, shard, mean=mean, std=std)


def trunc_normal_(
    tensor: T,
    source: Source,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    *,
    shard: Shard | None = None,
) -> T:
    return _fill("truncated_normal", tensor, source, shard, mean=mean, std=std, low=a, high=b)


def _fans(tensor: torch.Tensor, shard: Shard | None) -> dict[str, int]:
    shape = tensor.shape if shard is None else shard[0]
    if isinstance(shape, int) or len(shape) < 2:
        raise InvalidError("fans need a whole shape of at least 2 axes")
    field = math.prod(shape[2:])
    return {"fan_in": max(shape[1] * field, 1), "fan_out": max(shape[0] * field, 1)}


def _xavier_std(tensor: torch.Tensor, gain: float, shard: Shard | None) -> float:
    return gain * math.sqrt(2 / sum(_fans(tensor, shard).values()))


def _kaiming_std(
    tensor: torch.Tensor, a: float, mode: Mode, nonlinearity: Any, shard: Shard | None
) -> float:
    fans = _fans(tensor, shard)
    if mode.lower() not in fans:
        raise InvalidError(f"the modes are fan_in and fan_out, not {mode!r}")
    return float(torch.nn.init.calculate_gain(nonlinearity, a)) / math.sqrt(fans[mode.lower()])


def xavier_uniform_(
    tensor: T, source: Source, gain: float = 1.0, *, shard: Shard | None = None
) -> T:
    bound = math.sqrt(3) * _xavier_std(tensor, gain, shard)
    return uniform_(tensor, source, -bound, bound, shard=shard)


def xavier_normal_(
    tensor: T, source: Source, gain: float = 1.0, *, shard: Shard | None = None
) -> T:
    return normal_(tensor, source, 0, _xavier_std(tensor, gain, shard), shard=shard)


def kaiming_uniform_(
    tensor: T,
    source: Source,
    a: float = 0,
    mode: Mode = "fan_in",
    nonlinearity: str = "leaky_relu",
    *,
    shard: Shard | None = None,
) -> T:
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity, shard)
    return uniform_(tensor, source, -bound, bound, shard=shard)


def kaiming_normal_(
    tensor: T,
    source: Source,
    a: float = 0,
    mode: Mode = "fan_in",
    nonlinearity: str = "leaky_relu",
    *,
    shard: Shard | None = None,
) -> T:
    std = _kaiming_std(tensor, a, mode, nonlinearity, shard)
    return normal_(tensor, source, 0, std, shard=shard)
