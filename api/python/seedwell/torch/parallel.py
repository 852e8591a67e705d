"""Draws into DTensors, and into the plain tensors that tensor parallelism divides."""

from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Replicate, _api
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel
from torch.utils._pytree import tree_leaves, tree_map_only

from .. import _native
from ..errors import UnsupportedError
from . import coverage, leaves
from .draws import leader_of
from .patches import Patches, aten_op
from .positions import ranks

Handler = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]

_LIKE = {
    "rand_like": "uniform_",
    "randn_like": "normal_",
    "randint_like": "random_.to",
    "randint_like.low_dtype": "random_.from",
}
_FROM_TENSORS = [
    "bernoulli",
    "bernoulli_.Tensor",
    "multinomial",
    "native_dropout",
    "normal.Tensor_float",
    "normal.float_Tensor",
    "normal.Tensor_Tensor",
    "poisson",
    "binomial",
    "_standard_gamma",
    "_sample_dirichlet",
]


def _fill(name: str) -> Handler:
    return lambda _, args, kwargs: leaves.IN_PLACE[name](*args)


def _fill_new(name: str) -> Handler:
    return lambda _, args, kwargs: leaves.IN_PLACE[name](
        torch.empty_like(args[0], **kwargs), *args[1:]
    )


def _draw_on_every_rank(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    model = next(t for t in tree_leaves(args) if isinstance(t, DTensor))
    if torch._subclasses.fake_tensor.is_fake(model):
        raise UnsupportedError(f"{op} of a DTensor cannot be compiled: draw it outside")
    mesh, whole_args = model.device_mesh, tree_map_only(DTensor, DTensor.full_tensor, args)
    before = ranks.follow(leader_of(model))
    try:
        result = op(*whole_args, **kwargs)
    finally:
        ranks.follow(before)
    replicated = [Replicate()] * mesh.ndim
    result = tree_map_only(torch.Tensor, lambda t: DTensor.from_local(t, mesh, replicated), result)
    return args[0].copy_(result) if op._schema.is_mutable else result


def _install_handlers(patches: Patches) -> None:
    """A device's kernel sees only the local part, so these come before it."""
    table: dict[Any, Handler] = DTensor._op_dispatcher._custom_op_handlers

    def add(name: str, ours: Handler) -> None:
        def handler(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            if coverage.is_default(kwargs.get("generator")):
                return ours(op, args, {k: v for k, v in kwargs.items() if k != "generator"})
            del table[op]
            try:
                with coverage.uncovered(f"{name} from an explicit torch.Generator"):
                    return op(*args, **kwargs)
            finally:
                table[op] = handler

        table[aten_op(name)] = handler
        patches.callback(table.pop, aten_op(name))

    for name in leaves.IN_PLACE:
        add(name, _fill(name))
    for name, in_place in _LIKE.items():
        add(name, _fill_new(in_place))
    for name in _FROM_TENSORS:
        add(name, _draw_on_every_rank)


def _replace_factories(patches: Patches) -> None:
    stock: Callable[..., Any] = _api._dtensor_init_helper
    fills: dict[Any, str] = {torch.rand: "uniform_", torch.randn: "normal_"}

    def make(factory: Any, *args: Any, **kwargs: Any) -> Any:
        if factory not in fills:
            return stock(factory, *args, **kwargs)
        tensor = stock(torch.empty, *args, **kwargs)
        leaves.IN_PLACE[fills[factory]](tensor.detach())
        return tensor

    patches.replace(_api, "_dtensor_init_helper", make)


@torch.library.custom_op(
    "seedwell::divide", mutates_args=(), tags=(torch.Tag.nondeterministic_seeded,)
)
def _divide(like: torch.Tensor, part: int, parts: int, width: int) -> torch.Tensor:
    """An op, so that a compiled graph keeps it in its order among the draws."""
    _native.steps_divide(part, parts, width)
    return like.new_empty(())


_divide.register_fake(lambda like, *_: like.new_empty(()))


def _follow_division(patches: Patches) -> None:
    """From a column-parallel layer to the next row-parallel one, each rank has a part of every
    tensor. Elsewhere the ranks of the mesh hold copies, which must stay equal."""
    is_installed = [True]
    patches.callback(is_installed.clear)
    apply_colwise: Any = ColwiseParallel._apply
    apply_rowwise: Any = RowwiseParallel._apply

    def divide(like: torch.Tensor, part: int, parts: int, width: int) -> None:
        if is_installed and torch.compiler.is_compiling():
            _divide(torch.empty((), device=like.device), part, parts, width)
        elif is_installed:
            _native.steps_divide(part, parts, width)

    def colwise(style: Any, module: Any, mesh: Any) -> Any:
        module = apply_colwise(style, module, mesh)
        ranks.follow(leader_of(module.weight))
        part, parts = mesh.get_local_rank(), mesh.size()
        if style.use_local_output and style.output_layouts[0].is_shard():
            width = getattr(module, "out_features", None) or module.embedding_dim
            if width % parts:
                raise UnsupportedError(
                    f"{parts} ranks cannot hold equal parts of {width} features, so their dropout "
                    "masks could overlap: pass use_local_output=False"
                )
            module.register_forward_hook(lambda _, __, y: divide(y, part, parts, width // parts))
        return module

    def rowwise(style: Any, module: Any, mesh: Any) -> Any:
        module = apply_rowwise(style, module, mesh)
        ranks.follow(leader_of(module.weight))
        module.register_forward_hook(lambda _, __, y: divide(y, 0, 1, 0))
        return module

    patches.replace(ColwiseParallel, "_apply", colwise)
    patches.replace(RowwiseParallel, "_apply", rowwise)


def install(patches: Patches) -> None:
    _install_handlers(patches)
    _replace_factories(patches)
    _follow_division(patches)
