"""Causal attention with dropout on the CPU, where PyTorch has no fused kernel for it.

Any part of a mask can be drawn alone. So queries go a block at a time, and the keys that lie after
a block are left out, with the same mask as the whole matrix would have had.
"""

import math
from typing import Any

import torch
from torch import Tensor

from ..kernels import Shard
from .masks import Drop, is_plain
from .patches import Patches
from .positions import take

BLOCK_ROWS = 128
LEAST_LENGTH = 2 * BLOCK_ROWS


def _causal(query: Tensor, key: Tensor, value: Tensor, p: float, scale: float | None) -> Tensor:
    batch, heads, length, width = query.shape
    whole = (batch, heads, length, length)
    place = take(query, whole, True)
    query = (query * (1 / math.sqrt(width) if scale is None else scale)).flatten(0, 1)
    key, value = key.flatten(0, 1), value.flatten(0, 1)
    rows = max(BLOCK_ROWS, length // 8)
    future = query.new_full((length, length), -math.inf).triu_(1)
    parts = []
    for first, block in zip(range(0, length, rows), query.split(rows, 1), strict=True):
        end = first + block.shape[1]
        scores = torch.baddbmm(future[first:end, :end], block, key[:, :end].mT)
        weights = scores.softmax(-1).unflatten(0, (batch, heads))
        kept = Drop.apply(weights, place, p, Shard(whole, (0, 0, first, 0)))
        parts.append(torch.bmm(kept.flatten(0, 1), value[:, :end]))
    return torch.cat(parts, 1).unflatten(0, (batch, heads))


def _suits(query: Tensor, key: Tensor, value: Tensor) -> bool:
    return (
        all(is_plain(each) and each.dtype == query.dtype for each in (query, key, value))
        and query.dtype in (torch.float32, torch.float64)
        and query.ndim == 4
        and query.shape == key.shape == value.shape
        and query.shape[2] >= LEAST_LENGTH
        and query.numel() > 0
    )


def install(patches: Patches) -> None:
    op = torch.ops.aten.scaled_dot_product_attention.default
    composite = torch._C.DispatchKey.CompositeImplicitAutograd

    def kernel(*args: Any, **kwargs: Any) -> Any:
        match args:
            case (query, key, value, None, p, True) if 0 < p < 1 and _suits(query, key, value):
                return _causal(query, key, value, p, kwargs.get("scale"))
        return op._op_dk(composite, *args, **kwargs)

    patches.override("scaled_dot_product_attention", "AutogradCPU", kernel)
