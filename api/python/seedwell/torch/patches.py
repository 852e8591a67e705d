"""Changes to PyTorch that can all be undone."""

import contextlib
import warnings
from collections.abc import Callable
from typing import Any

import torch

# The dispatch keys of the devices that have Seedwell's kernels.
DEVICE_KEYS = ("CPU", "CUDA") if torch.backends.cuda.is_built() else ("CPU",)


def aten_op(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def has_kernel(name: str, key: str) -> bool:
    op, core = f"aten::{name}", torch._C
    return bool(
        core._dispatch_has_kernel(op) and core._dispatch_has_kernel_for_dispatch_key(op, key)
    )


def stock_kernel(name: str, key: str) -> Callable[..., Any]:
    """What the dispatcher would call now, which stays callable once it has been replaced."""
    kernel = torch.library.get_kernel(f"aten::{name}", key)
    keys = torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key))
    return lambda *args, **kwargs: kernel.call_boxed(keys, *args, **kwargs)


class Patches(contextlib.ExitStack):
    """close() undoes them, the last first."""

    def __init__(self) -> None:
        super().__init__()
        self._library = torch.library.Library("aten", "IMPL")
        self._ops: list[Any] = []
        self.callback(self._restore_kernels)

    def replace(self, owner: Any, name: str, value: Any) -> None:
        self.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def override(self, name: str, key: str, kernel: Callable[..., Any]) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            self._library.impl(name, kernel, key, allow_override=True)
        self._ops.append(aten_op(name))
        self._ops[-1]._dispatch_cache.clear()  # the compiler remembers where each op went

    def _restore_kernels(self) -> None:
        self._library._destroy()
        for op in self._ops:
            op._dispatch_cache.clear()
