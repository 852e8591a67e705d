"""The work that is timed: one case for each kernel and dtype, with its targets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

HALVES = ("f16", "bf16")
FLOATS = (*HALVES, "f32", "f64")
LOGICAL = ("bool", "u8", "i8", "i16", "i32", "i64", *FLOATS, "complex64", "complex128")

ONEMKL = "oneMKL Philox"
PYTORCH = "PyTorch"
LIBSTDCXX = "libstdc++"
MEMORY = "memory"
FASTEST = "fastest"


@dataclass(frozen=True)
class Input:
    """A tensor argument, as long as the output unless it has a count of its own."""

    dtype: str
    count: int | None = None
    stride: int = 1
    spread: tuple[float, float] | None = None  # of log-uniform values
    is_even: bool = False  # the values of that spread are uniform instead
    is_square: bool = False  # the count is that of a lower triangular matrix


@dataclass(frozen=True)
class Case:
    op: str
    dtype: str  # of the output
    args: tuple[float | Input, ...] = ()
    label: str = ""  # what tells it from the op's other cases, if the dtype does not
    goal: tuple[str, float] | None = None  # a target against one library's own op
    is_random: bool = True
    row: int = 0  # the length of the last axis, for an op that fills rows

    @property
    def name(self) -> str:
        return f"{self.op} {self.label or self.dtype}"


def random_cases() -> Iterator[Case]:
    for dtype in ("u32", "u64"):
        yield Case("bits", dtype)
    fills = {
        "uniform": (0.0, 1.0),
        "normal": (0.0, 1.0),
        "truncated_normal": (0.0, 1.0, -2.0, 2.0),
        "lognormal": (0.0, 1.0),
        "exponential": (1.0,),
        "gumbel": (0.0, 1.0),
    }
    for op, args in fills.items():
        for dtype in FLOATS:
            goal = (PYTORCH, 8.0) if dtype in HALVES else None
            yield Case(op, dtype, args, goal=(ONEMKL, 1.25) if op + dtype == "normalf32" else goal)
    for dtype in ("f32", "f64"):
        for alpha in (0.5, 2.5):
            yield Case("gamma", dtype, (alpha, 1.0), f"{dtype} alpha={alpha}")
    for dtype, rate in (("i32", 4.0), ("i32", 100.0), ("i64", 4.0)):
        yield Case("poisson", dtype, (rate,), f"{dtype} rate={rate:g}")
    ranges = (("u8", 100), ("i16", 1000), ("i32", 50257), ("i32", 2 * 10**9), ("i64", 50257))
    for dtype, high in (*ranges, ("i64", 3 * 2**61)):
        yield Case("randint", dtype, (0, high), f"{dtype} high={high:.6g}")
    yield Case("bernoulli", "bool", (0.3,), goal=(ONEMKL, 3.0))
    yield Case("bernoulli_packed", "bool", (0.3,), "bits", goal=(ONEMKL, 3.0))
    yield Case("bernoulli", "bool", (Input("f32"),), "bool tensor-p")
    for count in (10, 1000):
        yield Case("categorical", "i64", (Input("f32", count),), f"i64 of {count}")
    for dtype in ("i32", "i64"):
        yield Case("randperm", dtype, goal=(PYTORCH, 3.0))
    for dtype in FLOATS:
        yield Case("dropout", dtype, (Input(dtype), 0.1), goal=(PYTORCH, 8.0))
    yield Case("stochastic_round", "bf16", (Input("f32"),))
    yield Case("mt19937_64", "u64", label="fill", goal=(LIBSTDCXX, 4.0))


def tensor_cases() -> Iterator[Case]:
    def case(op: str, dtype: str, args: tuple[float | Input, ...], label: str = "") -> Case:
        goal = (PYTORCH, 2.0) if op == "logical_not" else None
        return Case(op, dtype, args, label, goal, is_random=False)

    for dtype in LOGICAL:
        yield case("logical_not", "bool", (Input(dtype),), dtype)
    yield case("logical_not", "f32", (Input("f32"),), "f32 to f32")
    yield case("logical_not", "bool", (Input("f32", stride=2),), "f32 strided")
    predicates = {"logical_and": ("bool", "f32"), "logical_or": ("bool",)}
    for op, dtypes in (predicates | {"less": ("bf16", "f32", "i64"), "equal": ("i32",)}).items():
        for dtype in dtypes:
            yield case(op, "bool", (Input(dtype), Input(dtype)), dtype)
    yield case("less", "bool", (Input("f32"), 0.5), "f32 scalar")
    casts = (("f32", "bf16"), ("f32", "f16"), ("bf16", "f32"), ("i64", "f32"), ("bool", "f32"))
    for source, dtype in casts:
        yield case("cast", dtype, (Input(source),), f"{source} to {dtype}")
    for op, dtypes in {"add": (*FLOATS, "i32"), "mul": ("bf16", "f32", "i64")}.items():
        for dtype in dtypes:
            yield case(op, dtype, (Input(dtype), Input(dtype)))
    yield case("mul", "f32", (Input("f32"), 0.5), "f32 scalar")
    for dtype in ("bf16", "f32"):
        yield case("where", dtype, (Input("bool"), Input(dtype), Input(dtype)))


def law_cases() -> Iterator[Case]:
    fills = {
        "beta": (2.0, 3.0),
        "cauchy": (0.0, 1.0),
        "chi_square": (5.0,),
        "noncentral_chi_square": (5.0, 2.0),
        "f": (5.0, 7.0),
        "noncentral_f": (5.0, 7.0, 2.0),
        "laplace": (0.0, 1.0),
        "logistic": (0.0, 1.0),
        "pareto": (3.0,),
        "power": (3.0,),
        "rayleigh": (1.0,),
        "student_t": (5.0,),
        "triangular": (0.0, 1.0, 3.0),
        "von_mises": (0.0, 4.0),
        "wald": (1.0, 1.0),
        "weibull": (3.0,),
    }
    for dtype in ("f32", "f64"):
        for op, args in fills.items():
            yield Case(op, dtype, args)
        shapes = Input(dtype, spread=(0.1, 10))
        label, goal = f"{dtype} tensors", (FASTEST, 5.0)
        yield Case("normal", dtype, (shapes, shapes), label)
        yield Case("gamma", dtype, (shapes, 1.0), label, goal)
        yield Case("beta", dtype, (shapes, shapes), label, goal)
        vector = Input(dtype, 4, spread=(1, 10))
        yield Case("dirichlet", dtype, (vector,), f"{dtype} of 4", row=4)
        factor = Input(dtype, 16, spread=(1, 2), is_square=True)
        yield Case("multivariate_normal", dtype, (vector, factor), f"{dtype} of 4", row=4)


def count_cases() -> Iterator[Case]:
    fills = {
        "binomial": [(10, 0.3), (100, 0.3), (10000, 0.3)],
        "negative_binomial": [(5, 0.3)],
        "geometric": [(0.3,)],
        "hypergeometric": [(50, 70, 30), (500, 700, 300)],
        "zipf": [(2.0,)],
        "logseries": [(0.6,)],
    }
    for op, rows in fills.items():
        for args in rows:
            yield Case(op, "i64", args, " ".join(f"{arg:g}" for arg in args))
    wholes = Input("i64", spread=(1, 1000), is_even=True)
    chances = Input("f64", spread=(0, 1), is_even=True)
    yield Case("poisson", "i64", (Input("f64", spread=(0.1, 100)),), "tensors", (PYTORCH, 5.0))
    yield Case("binomial", "i64", (wholes, chances), "tensors", (FASTEST, 5.0))
    yield Case("randint", "i64", (0, wholes), "tensors")
    yield Case("multinomial", "i64", (replace(chances, count=8), 100), "of 8", row=8)
    colors = Input("i64", 8, spread=(20, 100))
    yield Case("multivariate_hypergeometric", "i64", (colors, 100), "of 8", row=8)
    yield Case("categorical_logits", "i64", (Input("f32", 1000),), "of 1000")
    yield Case("choose", "i64", (2**22,), "of 2^22")
    yield Case("choose_weighted", "i64", (replace(chances, count=2**18),), "of 2^18")
    yield Case("shuffle", "i64", (Input("i64"), 0))


CASES = [*random_cases(), *tensor_cases()]
LAW_CASES = list(law_cases())
COUNT_CASES = list(count_cases())
