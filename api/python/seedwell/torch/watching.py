"""Without enable(), tells an open Auditor of the dropout masks that PyTorch draws itself.

They are the draws that escape unseen: attention reads a layer's probability and never calls it.
"""

import warnings
from collections.abc import Callable
from typing import Any

from .. import _native
from . import coverage
from .patches import DEVICE_KEYS, Patches, has_kernel, stock_kernel

_patches: Patches | None = None
_is_paused = False


def _counted(name: str, stock: Callable[..., Any]) -> Callable[..., Any]:
    has_dropout = coverage.drops(name)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        is_own = has_dropout(args) and coverage.is_default(kwargs.get("generator"))
        if not is_own or coverage.is_inside_pytorch() or not _native.auditors_are_open():
            return stock(*args, **kwargs)
        _native.auditors_count_uncovered(f"PyTorch's {name} from its default generator")
        warnings.warn(
            "seedwell: PyTorch is drawing masks from its own generator, and no receipt covers "
            "them: call seedwell.torch.enable to take over its draws",
            stacklevel=1,
        )
        with coverage.inside_pytorch():
            return stock(*args, **kwargs)

    return kernel


def _start() -> None:
    global _patches
    if _patches is not None or _is_paused or not _native.auditors_are_open():
        return
    _patches = Patches()
    for key in DEVICE_KEYS:
        for name in (
            "bernoulli_.float",
            "native_dropout",
            *(coverage.FUSED if key == "CUDA" else ()),
        ):
            if has_kernel(name, key):
                _patches.override(name, key, _counted(name, stock_kernel(name, key)))


def pause() -> None:
    global _patches, _is_paused
    if _patches is not None:
        _patches.close()
    _patches, _is_paused = None, True


def resume() -> None:
    global _is_paused
    _is_paused = False
    _start()


_native.auditors_watch(_start)
_start()
