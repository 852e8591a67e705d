"""The draws that PyTorch makes itself: each is counted, or in strict mode refused."""

import collections
import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from .. import _native
from ..errors import UnsupportedError
from . import positions
from .draws import undivided
from .patches import DEVICE_KEYS, Patches, aten_op, has_kernel, stock_kernel

# GPU kernels that draw their dropout masks inside, from the device's generator.
FUSED = [
    "_flash_attention_forward",
    "_efficient_attention_forward",
    "_cudnn_attention_forward",
    "_flash_attention_forward_no_dropout_inplace",
    "_cudnn_attention_forward_no_dropout_inplace",
    "_scaled_dot_product_flash_attention",
    "_scaled_dot_product_efficient_attention",
    "_scaled_dot_product_cudnn_attention",
    "_triton_scaled_dot_attention",
    "_cudnn_rnn",
    "miopen_rnn",
    "_flash_attention_forward.quantized",
    "_scaled_dot_product_flash_attention.quantized",
]

counts: collections.Counter[str] = collections.Counter()
is_strict = False


class _Thread(threading.local):
    is_inside_pytorch = False  # one of its kernels may call another, and that is one draw


_thread = _Thread()


def is_default(generator: Any) -> bool:
    if generator is None:
        return True
    device = generator.device
    if device.type != "cuda":
        return bool(generator._cdata == torch.default_generator._cdata)
    return any(generator._cdata == each._cdata for each in torch.cuda.default_generators)


def is_inside_pytorch() -> bool:
    return _thread.is_inside_pytorch


def note(what: str) -> None:
    if _thread.is_inside_pytorch:
        return
    if is_strict:
        raise UnsupportedError(
            f"strict mode refuses PyTorch's {what}, which no receipt could cover"
        )
    counts[what] += 1
    _native.auditors_count_uncovered(f"PyTorch's {what}", *positions.describe().range[:2])


@contextlib.contextmanager
def inside_pytorch() -> Iterator[None]:
    before, _thread.is_inside_pytorch = _thread.is_inside_pytorch, True
    try:
        yield
    finally:
        _thread.is_inside_pytorch = before


def uncovered(what: str) -> contextlib.AbstractContextManager[None]:
    note(what)
    return inside_pytorch()


def fresh_seed(like: torch.Tensor, is_dropout: bool = False) -> int:
    """64 bits of the run's next draw, for a kernel of PyTorch's on that tensor's device."""
    place = positions.take(like, (1,), is_dropout, is_quiet=True)
    seed = torch.empty(1, dtype=torch.int64, device="cpu")
    _native.steps_draw(undivided(place), "bits", seed, ())
    return int(seed) % 2**64


def drops(name: str) -> Callable[[tuple[Any, ...]], bool]:
    """Tells from a fused op's positional arguments whether it draws."""
    names = [argument.name for argument in aten_op(name)._schema.arguments]
    needed = [i for i, each in enumerate(names) if each in ("dropout_p", "dropout", "train")]
    return lambda args: all(i < len(args) and args[i] for i in needed)


def seeded_from_the_run(
    name: str, stock: Callable[..., Any], generator_of: Callable[[torch.device], Any]
) -> Callable[..., Any]:
    has_dropout = drops(name)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        if _thread.is_inside_pytorch or not has_dropout(args):
            return stock(*args, **kwargs)
        with uncovered(f"dropout inside {name}"):
            generator, seed = generator_of(args[0].device), fresh_seed(args[0], True)
            state = generator.get_state()
            generator.manual_seed(seed)
            try:
                return stock(*args, **kwargs)
            finally:
                generator.set_state(state)

    return kernel


def attention_without_fusing(*args: Any, **kwargs: Any) -> Any:
    op = torch.ops.aten.scaled_dot_product_attention.default
    has_dropout = len(args) > 4 and args[4] > 0
    with sdpa_kernel(SDPBackend.MATH) if has_dropout else contextlib.nullcontext():
        return op._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)


def install(patches: Patches, strict: bool) -> None:
    global is_strict, counts
    is_strict, counts = strict, collections.Counter()
    if "CUDA" not in DEVICE_KEYS:
        return
    for name in FUSED:
        if has_kernel(name, "CUDA"):
            stock = stock_kernel(name, "CUDA")
            patches.override(
                name, "CUDA", seeded_from_the_run(name, stock, positions.cuda_generator)
            )
    if strict:
        for key in "AutogradCUDA", "CUDA":
            patches.override("scaled_dot_product_attention", key, attention_without_fusing)
