"""Without enable(), tells an open Auditor of the dropout masks that PyTorch draws itself.

They are the draws that escape unseen: attention reads a layer's probability and never calls it.
Other draws are often overwritten by `init`, so they are told only if enable() follows them.
"""

import collections
import warnings
from collections.abc import Callable
from typing import Any

from .. import _native
from . import coverage
from .leaves import FILLS
from .patches import DEVICE_KEYS, Patches, has_kernel, stock_kernel

_patches: Patches | None = None
_is_paused = False
_earlier_draws: collections.Counter[str] = collections.Counter()


def _remembered(name: str, stock: Callable[..., Any]) -> Callable[..., Any]:
    def kernel(*args: Any, **kwargs: Any) -> Any:
        if coverage.is_default(kwargs.get("generator")) and _native.auditors_are_open():
            _earlier_draws[name] += 1
        return stock(*args, **kwargs)

    return kernel


def report_earlier_draws() -> None:
    """Once a run is enabled: such as the weights of a model that was built too early."""
    names = list(_earlier_draws.elements()) if _native.auditors_are_open() else []
    _earlier_draws.clear()
    for name in names:
        coverage.note(f"{name} before enable() was called")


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
    _earlier_draws.clear()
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
        for name in FILLS.keys() - {"bernoulli_.float"}:
            _patches.override(name, key, _remembered(name, stock_kernel(name, key)))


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
