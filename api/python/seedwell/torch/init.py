"""Fills in place, as torch.nn.init does, from a Cursor or a Draw.

With `shard`, the tensor is that part of a larger one: it gets the values that the whole would have
there, and fans are those of the whole. A DTensor knows its own shard.
"""

import math
from typing import Any, Literal, TypeVar

import torch

from .._native import Source
from ..errors import InvalidError
from ..kernels import Shard
from .shards import local_part

T = TypeVar("T", bound=torch.Tensor)
Mode = Literal["fan_in", "fan_out"]


def _fill(op: str, tensor: T, source: Source, shard: Shard | None, **params: float) -> T:
    local, shard = local_part(tensor.detach(), shard)
    getattr(source, op)(out=local, shard=shard, threads=torch.get_num_threads(), **params)
    return tensor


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
    if mode not in fans:
        raise InvalidError(f"the modes are fan_in and fan_out, not {mode!r}")
    return float(torch.nn.init.calculate_gain(nonlinearity, a)) / math.sqrt(fans[mode])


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
