"""The contenders that are called from Python: PyTorch, NumPy and randompack.

Each op lists the library's own function first, and then any quicker way that we know to get the
same distribution from that library."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import randompack
import torch
from cases import HALVES, PYTORCH, Case, Input
from race import Contender, Repeat
from work import Work, vector

Method = Callable[..., object]


def torch_bits(out: torch.Tensor) -> None:
    signed = out.view(torch.int32 if out.itemsize == 4 else torch.int64)
    signed.random_(torch.iinfo(signed.dtype).min, None)


def torch_truncated(out: torch.Tensor, mean: float, std: float, low: float, high: float) -> None:
    ends = (math.erf((end - mean) / std / math.sqrt(2)) for end in (low, high))
    out.uniform_(*ends).erfinv_().mul_(std * math.sqrt(2))


def torch_stochastic_round(out: torch.Tensor, x: torch.Tensor) -> None:
    noise = torch.randint(1 << 16, x.shape, dtype=torch.int32)
    out.view(torch.int16).copy_(noise.add_(x.view(torch.int32)).bitwise_right_shift_(16))


def torch_dropout(out: torch.Tensor, x: torch.Tensor, p: float) -> None:
    torch.mul(x, torch.rand(x.shape).ge_(p), out=out).mul_(1 / (1 - p))


def torch_via_f32(method: Method, out: torch.Tensor, *args: float) -> None:
    wide = vector(1, "f32", len(out))
    method(wide, *args)
    out.copy_(wide)


def torch_normal(out: torch.Tensor, mean: float | torch.Tensor, std: float | torch.Tensor) -> None:
    if torch.is_tensor(mean):
        torch.normal(mean, std, out=out)
    else:
        out.normal_(mean, std)


def parameter(out: torch.Tensor, value: float | torch.Tensor) -> torch.Tensor:
    return torch.as_tensor(value, dtype=out.dtype).expand_as(out)


def torch_law(name: str) -> Method:
    law = getattr(torch.distributions, name)
    return lambda out, *args: law(*(parameter(out, a) for a in args), validate_args=False).sample()


TORCH_LAWS = {
    "beta": "Beta",
    "chi_square": "Chi2",
    "f": "FisherSnedecor",
    "laplace": "Laplace",
    "student_t": "StudentT",
    "von_mises": "VonMises",
}


def with_out(function: Method) -> Method:
    return lambda out, *args: function(*args, out=out)


# The cases use each distribution's standard form, so peers are spared the scaling.
TORCH: dict[str, dict[str, Method]] = {
    "bits": {"random_": torch_bits},
    "uniform": {"uniform_": torch.Tensor.uniform_},
    "normal": {"normal_": torch_normal},
    "truncated_normal": {"trunc_normal_": torch.nn.init.trunc_normal_, "erfinv_": torch_truncated},
    "lognormal": {
        "log_normal_": torch.Tensor.log_normal_,
        "normal_.exp_": lambda out, *_: out.normal_().exp_(),
    },
    "exponential": {
        "exponential_": torch.Tensor.exponential_,
        "uniform_.log_": lambda out, _: out.uniform_().log_().neg_(),
    },
    "gumbel": {
        "exponential_.log_": lambda out, *_: out.exponential_().log_().neg_(),
        "uniform_.log_.log_": lambda out, *_: out.uniform_().log_().neg_().log_().neg_(),
    },
    "gamma": {"gamma": lambda out, a, _: torch._standard_gamma(parameter(out, a))},
    "cauchy": {"cauchy_": torch.Tensor.cauchy_},
    **{op: {name: torch_law(name)} for op, name in TORCH_LAWS.items()},
    "dirichlet": {
        "Dirichlet": lambda out, a: torch._sample_dirichlet(a.expand(len(out) // len(a), -1))
    },
    "multivariate_normal": {
        "randn.addmm": lambda out, mean, factor: torch.addmm(
            mean, out.normal_().view(-1, len(mean)), factor.T
        )
    },
    "poisson": {"poisson": lambda out, rate: torch.poisson(torch.as_tensor(rate).expand(len(out)))},
    "binomial": {
        "binomial": lambda out, *args: torch.binomial(
            *(torch.as_tensor(arg, dtype=torch.float64).expand(len(out)) for arg in args)
        )
    },
    "geometric": {"geometric_": torch.Tensor.geometric_},
    "categorical_logits": {
        "softmax.multinomial": lambda out, x: torch.multinomial(
            x.softmax(0), len(out), True, out=out
        )
    },
    "choose_weighted": {"multinomial": lambda out, w: torch.multinomial(w, len(out), out=out)},
    "shuffle": {"randperm.take": lambda out, x, _: torch.take(x, torch.randperm(len(x)), out=out)},
    "randint": {"random_": torch.Tensor.random_},
    "bernoulli": {
        "bernoulli_": torch.Tensor.bernoulli_,
        "rand.lt": lambda out, p: torch.lt(torch.rand(len(out)), p, out=out),
    },
    "categorical": {"multinomial": lambda out, w: torch.multinomial(w, len(out), True, out=out)},
    "randperm": {"randperm": lambda out: torch.randperm(len(out), out=out)},
    "dropout": {"dropout": lambda _, x, p: torch.dropout(x, p, True), "rand.mul": torch_dropout},
    "stochastic_round": {"randint.add": torch_stochastic_round},
    "cast": {"copy_": torch.Tensor.copy_},
    "equal": {"eq": with_out(torch.eq)},
    **{
        op: {op: with_out(getattr(torch, op))}
        for op in ("logical_not", "logical_and", "logical_or", "less", "add", "mul", "where")
    },
}


def numpy_fill(name: str) -> Method:
    return lambda rng, out, *_: getattr(rng, name)(dtype=out.dtype, out=out)


numpy_uniform = numpy_fill("random")
numpy_normal = numpy_fill("standard_normal")
numpy_exponential = numpy_fill("standard_exponential")


def numpy_log_uniform(rng: np.random.Generator, out: np.ndarray, *_: float) -> np.ndarray:
    return np.negative(np.log(numpy_uniform(rng, out), out=out), out=out)


def numpy_gumbel(exponential: Method, rng: np.random.Generator, out: np.ndarray, *_: float) -> None:
    np.negative(np.log(exponential(rng, out), out=out), out=out)


def numpy_truncated(rng: np.random.Generator, out: np.ndarray, *args: float) -> None:
    limit = args[-1]
    missing = np.flatnonzero(np.abs(numpy_normal(rng, out)) > limit)
    while len(missing):
        out[missing] = again = rng.standard_normal(len(missing), out.dtype)
        missing = missing[np.abs(again) > limit]


def numpy_dropout(rng: np.random.Generator, out: np.ndarray, x: np.ndarray, p: float) -> None:
    np.multiply(x, rng.random(len(x), np.float32) >= p, out=out)
    out *= 1 / (1 - p)


def numpy_placed_normal(rng: np.random.Generator, out: np.ndarray, *args: float) -> None:
    numpy_normal(rng, out)
    if isinstance(args[0], np.ndarray):
        out *= args[1]
        out += args[0]


def numpy_law(name: str) -> Method:
    """These give only f64, which stands for f32 too."""
    return lambda rng, out, *args: getattr(rng, name)(*args, size=len(out))


NUMPY_LAWS = {
    "chi_square": "chisquare",
    "noncentral_chi_square": "noncentral_chisquare",
    "student_t": "standard_t",
    "von_mises": "vonmises",
    **{op: op for op in ("beta", "f", "noncentral_f", "laplace", "logistic", "pareto", "power")},
    **{op: op for op in ("rayleigh", "triangular", "wald", "weibull")},
    **{op: op for op in ("binomial", "negative_binomial", "geometric", "hypergeometric")},
    **{op: op for op in ("zipf", "logseries")},
}


def numpy_ufunc(function: np.ufunc) -> Method:
    return lambda _, out, *args: function(*args, out=out)


NUMPY: dict[str, dict[str, Method]] = {
    "bits": {"random_raw": lambda rng, out: rng.bit_generator.random_raw(out.nbytes // 8)},
    "uniform": {"random": numpy_uniform},
    "normal": {"standard_normal": numpy_placed_normal},
    "truncated_normal": {"rejection": numpy_truncated},
    "lognormal": {"normal.exp": lambda rng, out, *_: np.exp(numpy_normal(rng, out), out=out)},
    "exponential": {"standard_exponential": numpy_exponential, "random.log": numpy_log_uniform},
    "gumbel": {
        "exponential.log": partial(numpy_gumbel, numpy_exponential),
        "random.log.log": partial(numpy_gumbel, numpy_log_uniform),
    },
    "gamma": {"gamma": lambda rng, out, a, _: rng.standard_gamma(a, dtype=out.dtype, out=out)},
    **{op: {name: numpy_law(name)} for op, name in NUMPY_LAWS.items()},
    "cauchy": {"standard_cauchy": lambda rng, out, *_: rng.standard_cauchy(len(out))},
    "dirichlet": {"dirichlet": lambda rng, out, a: rng.dirichlet(a, len(out) // len(a))},
    "multivariate_normal": {
        "normal.matmul": lambda rng, out, mean, factor: (
            numpy_normal(rng, out).reshape(-1, len(mean)) @ factor.T + mean
        )
    },
    "multinomial": {
        "multinomial": lambda rng, out, w, n: rng.multinomial(n, w / w.sum(), len(out) // len(w))
    },
    "multivariate_hypergeometric": {
        "marginals": lambda rng, out, colors, n: rng.multivariate_hypergeometric(
            colors, n, len(out) // len(colors)
        )
    },
    "choose": {"choice": lambda rng, out, n: rng.choice(n, len(out), replace=False)},
    "choose_weighted": {
        "choice": lambda rng, out, w: rng.choice(len(w), len(out), False, w / w.sum())
    },
    "shuffle": {"permuted": lambda rng, out, x, _: rng.permuted(x, out=out)},
    "poisson": {"poisson": lambda rng, out, rate: rng.poisson(rate, len(out))},
    "randint": {"integers": lambda rng, out, *ends: rng.integers(*ends, len(out), out.dtype)},
    "bernoulli": {
        "random.less": lambda rng, out, p: np.less(rng.random(len(out), np.float32), p, out=out)
    },
    "categorical": {"choice": lambda rng, out, w: rng.choice(len(w), len(out), p=w / w.sum())},
    "randperm": {"permutation": lambda rng, out: rng.permutation(len(out))},
    "dropout": {"random.multiply": numpy_dropout},
    "cast": {"copyto": lambda _, out, x: np.copyto(out, x, casting="unsafe")},
    "where": {"where": lambda _, __, *args: np.where(*args)},
    **{
        op: {function.__name__: numpy_ufunc(function)}
        for op, function in {
            "logical_not": np.logical_not,
            "logical_and": np.logical_and,
            "logical_or": np.logical_or,
            "less": np.less,
            "equal": np.equal,
            "add": np.add,
            "mul": np.multiply,
        }.items()
    },
}

# randompack's method for each op, and its names for the op's parameters.
RANDOMPACK: dict[str, tuple[str, ...]] = {
    "uniform": ("unif",),
    "normal": ("normal",),
    "lognormal": ("lognormal",),
    "exponential": ("exp",),
    "gumbel": ("gumbel",),
    "gamma": ("gamma", "shape", "scale"),
    "beta": ("beta", "a", "b"),
    "chi_square": ("chi2", "nu"),
    "f": ("f", "nu1", "nu2"),
    "student_t": ("t", "nu"),
    "weibull": ("weibull", "shape"),
    "pareto": ("pareto", "alpha"),
}

UNDIVIDED = ("randperm", "choose", "choose_weighted", "shuffle")  # two halves would not be one

POOL = ThreadPoolExecutor(1)

# SFC64 is NumPy's fastest generator. Those skipped keep the two states on different cache lines.
GENERATORS = [np.random.Generator(np.random.SFC64(seed)) for seed in range(16)][::8]


def loop(call: Callable[[], object], repeats: int) -> None:
    for _ in range(repeats):
        call()


def on_threads(calls: list[Callable[[], object]], repeats: int) -> None:
    """The second call, if there is one, runs beside the first."""
    if len(calls) == 1:
        return loop(calls[0], repeats)
    for _ in range(repeats):
        second = POOL.submit(calls[1])
        calls[0]()
        second.result()


def shares(work: Work, threads: int) -> list[Work]:
    size = len(work.out)
    return [work.part(t * size // threads, (t + 1) * size // threads) for t in range(threads)]


def bind_torch(method: Method, threads: int, work: Work) -> Repeat:
    torch.set_num_threads(threads)
    return partial(loop, partial(method, work.out, *work.args))


def bind_numpy(method: Method, threads: int, work: Work) -> Repeat:
    """Each thread has a generator and a share of its own, as NumPy's manual advises."""
    calls = []
    for generator, share in zip(GENERATORS, shares(work, threads), strict=False):
        arrays = (a.numpy() if torch.is_tensor(a) else a for a in (share.out, *share.args))
        calls.append(partial(method, generator, *arrays))
    return partial(on_threads, calls)


def bind_randompack(name: str, keywords: list[str], threads: int, work: Work) -> Repeat:
    given = dict(zip(keywords, work.args, strict=False)) | ({"xm": 1.0} if name == "pareto" else {})
    calls = [
        partial(getattr(randompack.Rng(), name), out=share.out.numpy(), **given)
        for share in shares(work, threads)
    ]
    return partial(on_threads, calls)


def peers(case: Case, threads: int) -> Iterator[Contender]:
    op = case.op.removesuffix("_packed")
    is_fill = not any(isinstance(arg, Input) for arg in case.args)
    lacks_tensors = op == "randint" and not is_fill
    for place, (name, method) in enumerate({} if lacks_tensors else TORCH.get(op, {}).items()):
        yield Contender(PYTORCH, name, threads, partial(bind_torch, method, threads), place == 0)
        if is_fill and case.dtype in HALVES:
            bind = partial(bind_torch, partial(torch_via_f32, method), threads)
            yield Contender(PYTORCH, f"{name} via f32", threads, bind, is_own_op=False)

    dtypes = {case.dtype} | {arg.dtype for arg in case.args if isinstance(arg, Input)}
    if "bf16" in dtypes or (is_fill and "f16" in dtypes) or (op in UNDIVIDED and threads > 1):
        return
    if is_fill and op in RANDOMPACK:
        name, *keywords = RANDOMPACK[op]
        bind = partial(bind_randompack, name, keywords, threads)
        yield Contender("randompack", name, threads, bind)
    for name, method in NUMPY.get(op, {}).items():
        yield Contender("NumPy", name, threads, partial(bind_numpy, method, threads))
