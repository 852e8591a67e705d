"""What kernel calls ask of PyTorch. It is imported only once PyTorch has been.

Each public call on autograd wraps a private one, at three times its cost, which shows in a small
draw. The private ones serve only in the release that the tests have held them against.
"""

import functools
import traceback

import torch

from . import _native
from .errors import InvalidError, UnsupportedError

_DTYPE_KINDS = {"u": "uint", "i": "int", "f": "float", "bf": "bfloat"}
_TESTED_RELEASE = "2.16."

if torch.__version__ >= "2.4":
    from torch.utils.module_tracker import ModuleTracker

    _tracker = ModuleTracker()

    def is_in_backward() -> bool:
        return bool(_tracker.is_bw)
else:  # too old for the adapter, but a program may have it imported beside us

    def is_in_backward() -> bool:
        return False


if torch.__version__.startswith(_TESTED_RELEASE):
    note_write = torch._C._increment_version
    _native.watch_backward(torch._C._current_graph_task_id, -1)
else:

    def note_write(tensors: tuple[torch.Tensor]) -> None:
        torch.autograd.graph.increment_version(*tensors)

    _native.watch_backward(is_in_backward, False)


def is_recomputing() -> bool:
    """Whether a backward pass is running a checkpointed block again, and not just a hook.

    Every library's checkpoint turns gradients on for that, though a block may turn them off again.
    """
    return is_in_backward() and (
        torch.is_grad_enabled()
        or any(
            frame.f_globals.get("__name__") == "torch.utils.checkpoint"
            for frame, _ in traceback.walk_stack(None)
        )
    )


def is_wrapper(tensor: torch.Tensor) -> bool:
    """Such a tensor's ops run in Python, and its values are elsewhere or nowhere."""
    return type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def check_memory(tensor: torch.Tensor, name: str) -> None:
    """Refuses a tensor whose address and strides do not lead to its values."""
    if is_wrapper(tensor) or tensor.is_meta:
        kind = type(tensor).__name__ if is_wrapper(tensor) else "meta tensor"
        raise UnsupportedError(
            f"{name} is a {kind}, which has no memory of its own: pass a plain tensor, or use "
            "seedwell.torch's init and dropout"
        )
    if tensor.layout != torch.strided or tensor.is_nested:
        raise UnsupportedError(f"{name} is sparse or nested, and a kernel needs a dense tensor")
    try:
        is_missing = tensor.numel() and not tensor.untyped_storage().data_ptr()
    except RuntimeError:
        raise UnsupportedError(
            f"{name} shows no memory, as tensors under torch.func do not: draw outside it"
        ) from None
    if is_missing:
        raise InvalidError(f"{name} has no memory: its storage has been freed")


@functools.cache
def _dtype_of(name: str) -> torch.dtype:
    kind = name.rstrip("0123456789")
    dtype: torch.dtype = getattr(torch, _DTYPE_KINDS.get(kind, kind) + name.removeprefix(kind))
    return dtype


def allocate(like: torch.Tensor, shape: tuple[int, ...], dtype: str) -> torch.Tensor:
    return torch.empty(shape, dtype=_dtype_of(dtype), device=like.device)
