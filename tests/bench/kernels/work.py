"""The memory of one case at one size. Every contender reads and writes the same bytes."""

import ctypes
import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from cases import Case, Input

DTYPES = {
    "bool": torch.bool,
    **{f"u{bits}": getattr(torch, f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)},
    "bf16": torch.bfloat16,
    "complex64": torch.complex64,
    "complex128": torch.complex128,
}
ARENA_BYTES = 16 << 26  # the widest dtype at the largest size
HEAP_BYTES_EACH = 24  # what the hungriest peer allocates for an element
PATTERN_COUNT = 1 << 20  # inputs repeat after this many elements


@dataclass(frozen=True)
class Work:
    case: Case
    out: torch.Tensor
    args: tuple[float | torch.Tensor, ...]

    def part(self, start: int, stop: int) -> "Work":
        args = (
            arg[start:stop] if isinstance(spec, Input) and not spec.count else arg
            for spec, arg in zip(self.case.args, self.args, strict=True)
        )
        return Work(self.case, self.out[start:stop], tuple(args))


@cache
def arenas() -> list[torch.Tensor]:
    """One for the output and each input. NumPy asks for huge pages. Each starts at its own place in
    a 4 KiB page, since loads and stores that agree in their low address bits stall one another."""
    blocks = (np.empty(ARENA_BYTES + 8192, np.uint8) for _ in range(4))
    return [
        torch.from_numpy(block[-block.ctypes.data % 4096 + slot * 1024 :][:ARENA_BYTES])
        for slot, block in enumerate(blocks)
    ]


@cache
def map_heap(size: int) -> None:
    """Makes malloc keep a mapped heap, so that peers which allocate their results or temporaries
    do not pay for a fault on every page."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8  # from <malloc.h>
    for option, value in ((trim_threshold, -1), (mmap_max, 0), (arena_max, 1)):
        ctypes.CDLL(None).mallopt(option, value)
    np.ones(size * HEAP_BYTES_EACH, np.uint8)


def vector(slot: int, dtype: str, count: int) -> torch.Tensor:
    return arenas()[slot].view(DTYPES[dtype])[:count]


def filled(slot: int, spec: Input, size: int) -> torch.Tensor:
    """Half zeros, in random places; the rest are 1, or lie in (0, 1) if the dtype allows."""
    tensor = vector(slot, spec.dtype, (spec.count or size) * spec.stride)
    generator = torch.Generator().manual_seed(slot)
    pattern = torch.rand(min(len(tensor), PATTERN_COUNT), generator=generator)
    if spec.spread:
        least, greatest = spec.spread
        if spec.is_even:
            pattern = least + (greatest - least) * pattern
        else:
            pattern = least * (greatest / least) ** pattern
    elif not spec.count:
        pattern = (2 * pattern - 1).clamp(min=0)
    keeps_values = spec.spread or spec.dtype[0] in "fc" or spec.dtype == "bf16"
    pattern = (pattern if keeps_values else pattern > 0).to(tensor)
    for piece in tensor.split(PATTERN_COUNT):
        piece.copy_(pattern[: len(piece)])
    if spec.is_square:
        return tensor.view(math.isqrt(len(tensor)), -1).tril_()
    return tensor[:: spec.stride]


def prepare(case: Case, size: int) -> Work:
    vector(0, "u8", size * max(4, DTYPES[case.dtype].itemsize)).zero_()  # maps the pages
    map_heap(size)
    args = (
        filled(slot, arg, size) if isinstance(arg, Input) else arg
        for slot, arg in enumerate(case.args, 1)
    )
    return Work(case, vector(0, case.dtype, size), tuple(args))
