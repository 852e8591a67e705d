"""The rare and the once-per-type parts of reading other libraries' arrays; see native/tensors.c."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .errors import InvalidError, UnsupportedError

_DLPACK_CUDA_TYPES = (2, 13)
_LEGACY_DEFAULT_STREAM = 1


def dtype_name(dtype: Any) -> str:
    if isinstance(dtype, str):
        return dtype
    if not isinstance(dtype, type | np.dtype):
        return str(dtype).rpartition(".")[2].lower()  # torch.float32
    dtype = np.dtype(dtype)
    if not dtype.isnative:
        raise UnsupportedError(f"the dtype {dtype} is not in this machine's byte order")
    return "bf16" if dtype.name == "void16" and not dtype.names else str(dtype.name)


def bfloat16() -> np.dtype[Any]:
    """NumPy has none. Without that of ml_dtypes it is two-byte void, as in our .npy files."""
    return np.dtype(getattr(sys.modules.get("ml_dtypes"), "bfloat16", "V2"))


class Framework(NamedTuple):
    """How to take a type's tensors without running Python, and what DLPack leaves unsaid."""

    exchange: object
    gradient_getter: Any = None  # the descriptor of an attribute
    gradient_value: bool | None = None  # what that attribute is if a gradient is wanted
    check_lazy: Callable[[Any], None] | None = None
    note_write: Callable[[tuple[Any]], None] | None = None
    storage_offset: Callable[[Any], int] | None = None  # in elements
    check_memory: Callable[[Any, str], None] | None = None  # slow, and so asked only in doubt
    allocate: Callable[[Any, tuple[int, ...], str], Any] | None = None


def _is_tensor_of(kind: type, framework: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(framework), "Tensor", ()))


def _check_lazy_sign(tensor: Any) -> None:
    if tensor.is_conj() or tensor.is_neg():
        raise InvalidError("the tensor's sign is lazy: call resolve_conj() or resolve_neg()")


def framework_of(kind: type) -> Framework | None:
    exchange = getattr(kind, "__dlpack_c_exchange_api__", None)
    if exchange is None:
        return None
    if _is_tensor_of(kind, "torch"):
        from ._pytorch import allocate, check_memory, note_write

        base = sys.modules["torch"].Tensor
        memory = base.storage_offset, check_memory, allocate
        return Framework(exchange, base.requires_grad, True, _check_lazy_sign, note_write, *memory)
    if _is_tensor_of(kind, "paddle"):
        getter = sys.modules["paddle"].Tensor.stop_gradient
        return Framework(
            exchange, getter, False, None, lambda held: held[0]._bump_inplace_version()
        )
    return Framework(exchange)


def _current_stream(tensor: Any) -> int:
    if _is_tensor_of(type(tensor), "torch"):
        current = sys.modules["torch"].cuda.current_stream(tensor.device).cuda_stream
    else:
        current = getattr(tensor, "__cuda_array_interface__", {}).get("stream")
    return int(current or _LEGACY_DEFAULT_STREAM)


def export(tensor: Any, name: str, is_written: bool) -> tuple[object, int]:
    """A NumPy array or a DLPack capsule over the same memory, and the CUDA stream to use."""
    is_on_cuda = (
        hasattr(tensor, "__dlpack_device__") and tensor.__dlpack_device__()[0] in _DLPACK_CUDA_TYPES
    )
    try:
        if not is_on_cuda:
            return np.asarray(memoryview(tensor)), 0
    except TypeError:
        pass
    if not hasattr(tensor, "__dlpack__"):
        raise TypeError(
            f"{name} must be an array, with a buffer or DLPack, not {type(tensor).__name__}"
        )
    if _is_tensor_of(type(tensor), "torch"):  # of a release before the exchange functions
        from ._pytorch import check_memory

        check_memory(tensor, name)
        _check_lazy_sign(tensor)
        if is_written:
            sys.modules["torch"].autograd.graph.increment_version(tensor)
    stream = _current_stream(tensor) if is_on_cuda else None
    try:
        capsule = tensor.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:  # DLPack before 1.0
        capsule = tensor.__dlpack__(stream=stream)
    return capsule, stream or 0
