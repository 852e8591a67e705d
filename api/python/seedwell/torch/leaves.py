"""PyTorch's random ops that call no other, as Seedwell draws. All the rest are made of these."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._pytorch import check_memory
from ..errors import InvalidError
from . import coverage
from .draws import IN_PLACE_KERNEL, LANES, NEW_KERNEL, fill, undivided
from .masks import native_dropout
from .patches import DEVICE_KEYS, Patches, has_kernel, stock_kernel
from .positions import Place, take

Kernel = Callable[..., Any]


def _require(condition: bool) -> None:
    """PyTorch's own kernel then gets the call, and says what is wrong with it."""
    if not condition:
        raise InvalidError("PyTorch refuses these arguments")


def _real_fill(op: str, *defaults: float, allows_complex: bool = False) -> Kernel:
    def kernel(x: Tensor, *params: float, place: Place | None = None) -> Tensor:
        _require(allows_complex or not x.is_complex())
        return fill(op, x, *params, *defaults[len(params) :], place=place)

    return kernel


def _normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, place: Place | None = None) -> Tensor:
    return fill("normal", x, mean, std * math.sqrt(0.5) if x.is_complex() else std, place=place)


def _like(x: Tensor, out: Tensor | None, dtype: torch.dtype | None = None) -> Tensor:
    if out is None:
        return torch.empty_like(x, dtype=dtype, memory_format=torch.contiguous_format)
    return out.resize_(x.shape)


def _normal(mean: Any, std: Any, out: Tensor | None = None) -> Tensor:
    tensors = torch.broadcast_tensors(*(t for t in (mean, std) if isinstance(t, Tensor)))
    if isinstance(std, Tensor) and not std.is_cuda:
        _require(not std.is_complex() and bool((std >= 0).all()))
    _require(isinstance(std, Tensor) or std >= 0)
    noise = _normal_(_like(tensors[0], None))
    return torch.add(noise.mul_(std), mean, out=noise if out is None else out.resize_(noise.shape))


def _bernoulli_tensor(x: Tensor, p: Tensor, place: Place | None = None) -> Tensor:
    _require(p.is_floating_point() and not x.is_complex())
    return fill("bernoulli", x, p, dtype=torch.bool, place=place)


def _integers_in(dtype: torch.dtype) -> int:
    """How many of the whole numbers from 0 on have a value of the dtype, with no gap."""
    if dtype.is_floating_point:
        return int(2 / torch.finfo(dtype).eps) + 1
    _require(not dtype.is_complex)
    return 2 if dtype == torch.bool else int(torch.iinfo(dtype).max) + 1


def _random_(x: Tensor, low: int = 0, end: int | None = None, place: Place | None = None) -> Tensor:
    gapless = _integers_in(x.dtype)
    if x.dtype == torch.bool:
        _require(low >= 0 and (end is None or end <= gapless))
    elif not x.dtype.is_floating_point:
        return fill("randint", x, low, gapless if end is None else end, place=place)
    end = gapless if end is None else end
    if x.dtype.is_floating_point:
        _require(max(-low, end - 1) <= torch.finfo(x.dtype).max)
    fill("randint", x, low, end, dtype=torch.int64, place=place)
    if max(-low, end) > gapless:  # rounding may have passed a bound
        bounds = torch.tensor([low, end - 1], device="cpu").to(x.dtype)
        inward = torch.nextafter(bounds, bounds.flip(0)).tolist()
        least, greatest = bounds.tolist()
        x.clamp_(least if least >= low else inward[0], greatest if greatest < end else inward[1])
    return x


def _geometric_(x: Tensor, p: float) -> Tensor:
    _require(0 < p < 1 and x.dtype != torch.bool and not x.is_complex())
    if x.is_floating_point() and p < 2**-56:  # the count would pass the range of int64
        return fill("exponential", x, p, dtype=torch.float64).ceil_()
    return fill("geometric", x, p, 1, dtype=torch.int64)


def _randperm(n: int, out: Tensor) -> Tensor:
    is_wide = out.dtype is torch.int64
    _require(n >= 0 and (is_wide or n <= _integers_in(out.dtype) and out.dtype != torch.bool))
    if out.shape != (n,):
        out.resize_(n)
    order = out if is_wide else torch.empty_like(out, dtype=torch.int64)
    place = take(out, (n,))
    if place[LANES]:  # a permutation needs a whole draw, and a lane is a part of one
        keys = torch.empty_like(order)
        _native.steps_draw(place, "bits", keys, ())
        order = keys.argsort(stable=True)
    elif n:
        _native.steps_draw(place, "randperm", order, ())
    return out if order is out else out.copy_(order)


def _multinomial(
    weights: Tensor, count: int, replacement: bool = False, out: Tensor | None = None
) -> Tensor:
    _require(weights.ndim in (1, 2) and weights.is_floating_point() and count > 0)
    _require(replacement or count <= weights.shape[-1])
    _require(out is None or out.dtype == torch.int64)
    weights, shape = weights.detach(), (*weights.shape[:-1], count)
    out = weights.new_empty(shape, dtype=torch.int64) if out is None else out.resize_(shape)
    if replacement or count == 1:
        _native.steps_draw(undivided(take(out, shape)), "categorical", out, (weights,))
        return out
    is_valid = (weights.isfinite() & (weights >= 0)).all() & (weights > 0).any(-1).all()
    _require(bool(is_valid))
    # The categories arrive in a race, each after an exponential time with its weight as the rate.
    times = fill("exponential", torch.empty_like(weights, dtype=torch.float64))
    return out.copy_(torch.div(weights, times, out=times).topk(count).indices)


def _poisson(rate: Tensor, place: Place | None = None) -> Tensor:
    _require(rate.is_floating_point())
    return fill("poisson", _like(rate, None), rate, dtype=torch.int64, place=place)


def _binomial(count: Tensor, p: Tensor, place: Place | None = None) -> Tensor:
    _require(count.is_floating_point() and count.dtype == p.dtype)
    count, p = torch.broadcast_tensors(count, p)
    return fill("binomial", _like(count, None), count, p, dtype=torch.int64, place=place)


def _gamma(alpha: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    _require(alpha.is_floating_point())
    values = fill("gamma", _like(alpha, None, dtype), alpha)
    return values.clamp_(min=torch.finfo(values.dtype).tiny)


def _dirichlet(alpha: Tensor) -> Tensor:
    """In logarithms, since the gamma variates of a small alpha underflow."""
    _require(alpha.is_floating_point())
    alpha, limits = alpha.detach(), torch.finfo(alpha.dtype)
    wide = alpha.double()
    _require(bool((wide > 0).all()))
    logs = _gamma(wide + 1).log_() - fill("exponential", torch.empty_like(wide)).div_(wide)
    return logs.softmax(-1).to(alpha.dtype).clamp_(limits.tiny, 1 - limits.eps / 2)


def _rrelu(
    x: Tensor,
    noise: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    *,
    out: Tensor | None = None,
) -> Tensor:
    _require(noise.shape == x.shape and x.is_floating_point())
    slope: Any = (lower + upper) / 2
    if training:
        slope = fill("uniform", noise, lower, upper).masked_fill_(x > 0, 1)
    values = torch.where(x > 0, x, x * slope)
    return values if out is None else out.resize_(x.shape).copy_(values)


# The ops that fill a tensor from numbers, with the op and the defaults that do so.
FILLS: dict[str, tuple[str, tuple[float, ...]]] = {
    "uniform_": ("uniform", (0.0, 1.0)),
    "normal_": ("normal", (0.0, 1.0)),
    "log_normal_": ("lognormal", (1.0, 2.0)),
    "exponential_": ("exponential", (1.0,)),
    "cauchy_": ("cauchy", (0.0, 1.0)),
    "bernoulli_.float": ("bernoulli", (0.5,)),
    "random_": ("randint", ()),
    "random_.from": ("randint", ()),
}

# The kernels that run in C where they can: the kind, the op, its defaults and the dtype to draw in.
_IN_C: dict[str, tuple[int, str, tuple[float, ...], str | None]] = {
    **{name: (IN_PLACE_KERNEL, op, defaults, None) for name, (op, defaults) in FILLS.items()},
    "bernoulli_.Tensor": (IN_PLACE_KERNEL, "bernoulli", (), "bool"),
    "poisson": (NEW_KERNEL, "poisson", (), "i64"),
    "binomial": (NEW_KERNEL, "binomial", (), "i64"),
}

IN_PLACE: dict[str, Kernel] = {
    **{name: _real_fill(op, *defaults) for name, (op, defaults) in FILLS.items()},
    "uniform_": _real_fill("uniform", 0.0, 1.0, allows_complex=True),
    "normal_": _normal_,
    "random_": _random_,
    "random_.from": _random_,
    "random_.to": lambda x, end: _random_(x, 0, end),
    "geometric_": _geometric_,
}

LEAVES: dict[str, Kernel] = {
    **IN_PLACE,
    "normal.Tensor_float": lambda mean, std=1.0: _normal(mean, std),
    "normal.Tensor_float_out": lambda mean, std=1.0, *, out: _normal(mean, std, out),
    "normal.float_Tensor": _normal,
    "normal.float_Tensor_out": _normal,
    "normal.Tensor_Tensor": _normal,
    "normal.Tensor_Tensor_out": _normal,
    "bernoulli_.Tensor": _bernoulli_tensor,
    "bernoulli.out": lambda p, out: _bernoulli_tensor(_like(p, out), p),
    "randperm.generator_out": _randperm,
    "multinomial": _multinomial,
    "multinomial.out": _multinomial,
    "poisson": _poisson,
    "binomial": _binomial,
    "_standard_gamma": _gamma,
    "_sample_dirichlet": _dirichlet,
    "rrelu_with_noise": _rrelu,
    "rrelu_with_noise.out": _rrelu,
    "rrelu_with_noise_": lambda x, *args: _rrelu(x, *args, out=x),
    "_fused_dropout": lambda x, keep: _byte_mask(*native_dropout(x, 1 - keep, True)),
}


def _byte_mask(y: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    return y, mask.view(torch.uint8)


def _for_default_generator(name: str, ours: Kernel, stock: Kernel) -> Kernel:
    def kernel(*args: Any, generator: Any = None, **kwargs: Any) -> Any:
        if isinstance(args[-1], torch.Generator):
            args, generator = args[:-1], args[-1]
        if not coverage.is_default(generator):
            kwargs.pop("place", None)
            with coverage.uncovered(f"{name} from an explicit torch.Generator"):
                return stock(*args, generator=generator, **kwargs)
        try:
            return ours(*args, **kwargs)
        except InvalidError:
            kwargs.pop("place", None)
        # PyTorch either raises its usual error, or takes what we do not, such as a NaN.
        tensors = [t for t in (*args, *kwargs.values()) if isinstance(t, Tensor)]
        for tensor in tensors:
            check_memory(tensor, f"a tensor of {name}")
        like = tensors[0]
        generator = torch.Generator(like.device).manual_seed(coverage.fresh_seed(like))
        with coverage.inside_pytorch():
            result = stock(*args, generator=generator, **kwargs)
        coverage.note(f"{name} with arguments that only PyTorch takes")
        return result

    return kernel


def _replace_trunc_normal(patches: Patches) -> None:
    """PyTorch's rejects in a loop, so its count of draws depends on the values and the shard."""
    stock = torch.nn.init._no_grad_trunc_normal_

    def trunc_normal_(
        x: Tensor, mean: float, std: float, a: float, b: float, generator: Any = None
    ) -> Tensor:
        is_real = x.device.type in ("cpu", "cuda") and not torch._subclasses.fake_tensor.is_fake(x)
        if is_real and coverage.is_default(generator) and x.is_floating_point():
            try:
                fill("truncated_normal", x, float(mean), float(std), float(a), float(b))
                torch.autograd.graph.increment_version(x)
                return x
            except InvalidError:
                pass
        return stock(x, mean, std, a, b, generator)

    patches.replace(torch.nn.init, "_no_grad_trunc_normal_", trunc_normal_)


def install(patches: Patches) -> None:
    exchange = Tensor.__dlpack_c_exchange_api__
    for key in DEVICE_KEYS:
        for name, ours in LEAVES.items():
            if not has_kernel(name, key):
                continue
            kernel = _for_default_generator(name, ours, stock_kernel(name, key))
            if key == "CPU" and name in _IN_C:
                kernel = _native.steps_kernel(*_IN_C[name], exchange, kernel)
            patches.override(name, key, kernel)
    _replace_trunc_normal(patches)
