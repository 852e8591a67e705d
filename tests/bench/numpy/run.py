"""Times seedwell.default_rng beside numpy.random.default_rng, on one thread."""

import os
import statistics
import sys
from collections.abc import Callable, Iterator
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402
import report  # noqa: E402
import scipy.stats  # noqa: E402
from report import Row  # noqa: E402
from turns import Race, statement  # noqa: E402

sys.path.insert(0, str(report.BUILD / "python"))
import seedwell  # noqa: E402

LARGE = 2**16

# `n` is None for a single value. Methods that give rows of 8 give `rows` of them.
CALLS = {
    "beta": "2, 5, n",
    "binomial": "100, 0.3, n",
    "bytes": "8 * count",
    "chisquare": "5, n",
    "choice": "items, n",
    "dirichlet": "alpha, rows",
    "exponential": "2, n",
    "f": "5, 9, n",
    "gamma": "2.5, 2, n",
    "geometric": "0.2, n",
    "gumbel": "1, 2, n",
    "hypergeometric": "300, 700, 100, n",
    "integers": "0, 1000, n",
    "laplace": "1, 2, n",
    "logistic": "1, 2, n",
    "lognormal": "1, 0.5, n",
    "logseries": "0.8, n",
    "multinomial": "100, p, rows",
    "multivariate_hypergeometric": "colors, 100, rows",
    "multivariate_normal": "alpha, cov, rows",
    "negative_binomial": "5, 0.3, n",
    "noncentral_chisquare": "5, 2, n",
    "noncentral_f": "5, 9, 2, n",
    "normal": "1, 2, n",
    "pareto": "3, n",
    "permutation": "count",
    "permuted": "table, axis=1",
    "poisson": "8, n",
    "power": "3, n",
    "random": "n",
    "rayleigh": "2, n",
    "shuffle": "values",
    "standard_cauchy": "n",
    "standard_exponential": "n",
    "standard_gamma": "0.5, n",
    "standard_normal": "n",
    "standard_t": "5, n",
    "triangular": "1, 2, 5, n",
    "uniform": "1, 3, n",
    "vonmises": "1, 4, n",
    "wald": "1, 2, n",
    "weibull": "1.5, n",
    "zipf": "2, n",
}

# Single values whose parameters change at each call, so that nothing can be computed ahead.
CHANGING = {
    "beta": "x, 5",
    "binomial": "k, 0.3",
    "exponential": "x",
    "gamma": "x, 2",
    "integers": "k",
    "normal": "x, 2",
    "poisson": "x",
    "uniform": "0, x",
}


def bootstrap(rng: Any, data: Any) -> Any:
    return np.percentile([rng.choice(data, len(data)).mean() for _ in range(100)], [2.5, 97.5])


def sir(rng: Any, towns: int = 4096, people: int = 10_000) -> Any:
    """A chain-binomial epidemic in many towns at once."""
    susceptible, infected = np.full(towns, people - 10), np.full(towns, 10)
    for _ in range(100):
        caught = rng.binomial(susceptible, -np.expm1(-0.3 * infected / people))
        susceptible -= caught
        infected += caught - rng.binomial(infected, 0.1)
    return susceptible


def rvs(rng: Any, laws: list[Any]) -> Any:
    return [law.rvs(LARGE, random_state=rng) for law in laws]


class Suite(Race):
    def against_numpy(self, case: str, text: str, target: float | None, **names: Any) -> list[Row]:
        ours = statement(text, g=seedwell.default_rng(1), **names)
        numpys = statement(text, g=np.random.default_rng(1), **names)
        return self.race(case, ours, {"NumPy": (numpys, target)})

    def methods(self, label: str, n: int | None, target: float) -> list[Row]:
        count, alpha = n or 1, np.linspace(0.5, 4, 8)
        names = {
            "n": n,
            "count": count,
            "rows": n and (n // 8 if n == LARGE else n),
            "items": np.arange(1000.0),
            "values": np.arange(float(count)),
            "table": np.arange(float(count)).reshape(-1, min(count, 256)),
            "alpha": alpha,
            "p": alpha / alpha.sum(),
            "colors": (alpha * 40).astype(int),
            "cov": np.eye(8) + 0.5,
        }
        return [
            row
            for name, text in CALLS.items()
            for row in self.against_numpy(f"{name}, {label}", f"g.{name}({text})", target, **names)
        ]

    def changing(self) -> Iterator[Row]:
        pairs = list(zip(np.linspace(1.5, 30, 100).tolist(), range(5, 505, 5), strict=True))
        for name, text in CHANGING.items():
            loop = f"for x, k in pairs: g.{name}({text})"
            yield from self.against_numpy(f"{name}, 100 changing singles", loop, 1, pairs=pairs)

    def array_parameters(self) -> Iterator[Row]:
        import torch

        torch.set_num_threads(1)
        chance = np.random.default_rng(0)
        rate, a, b = (10 ** chance.uniform(-1, top, LARGE) for top in (2, 1, 1))
        arrays = {"rate": rate, "a": a, "b": b}
        arrays |= {"n": chance.integers(1, 1000, LARGE), "p": chance.random(LARGE)}
        tensors = {name: torch.from_numpy(array).double() for name, array in arrays.items()}
        for text, theirs in {
            "poisson(rate)": "torch.poisson(rate)",
            "binomial(n, p)": "torch.binomial(n, p)",
            "gamma(a)": "torch.distributions.Gamma(a, 1, validate_args=False).sample()",
            "beta(a, b)": "torch.distributions.Beta(a, b, validate_args=False).sample()",
        }.items():
            ours = statement(f"g.{text}", g=seedwell.default_rng(1), **arrays)
            peers = {
                "NumPy": (statement(f"g.{text}", g=np.random.default_rng(1), **arrays), 5),
                "PyTorch": (statement(theirs, torch=torch, **tensors), 5),
            }
            if rows := self.race(f"{text}, arrays of 2^16", ours, peers):
                yield min(rows, key=lambda row: row["ratio"])

    def programs(self) -> Iterator[Row]:
        s = scipy.stats
        laws = [s.norm(1, 2), s.gamma(2.5), s.beta(2, 5), s.t(5), s.poisson(8), s.binom(100, 0.3)]
        programs: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {
            "bootstrap of 10,000 values": (bootstrap, (np.random.default_rng(0).random(10_000),)),
            "SIR in 4,096 towns": (sir, ()),
            "scipy.stats rvs of six laws": (rvs, (laws,)),
        }
        for case, (program, args) in programs.items():
            yield from self.against_numpy(case, "run(g, *args)", 3, run=program, args=args)
        yield from self.race(
            "opening a generator",
            statement("make(1)", make=seedwell.default_rng),
            {"NumPy": (statement("make(1)", make=np.random.default_rng), None)},
        )


def main() -> None:
    parser = report.arguments(__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cases")
    args = parser.parse_args()
    seedwell.set_threads(1)
    suite = Suite(0.04 if args.quick else 0.2, args.only)
    rows = suite.methods("2^16", LARGE, 1.5)
    if len(rows) == len(CALLS):
        mean = statistics.geometric_mean(row["ratio"] for row in rows)
        rows.append(report.row(f"geometric mean of those {len(rows)}", "NumPy", mean, 5))
    rows += suite.methods("1 value", None, 1) + suite.methods("10 values", 10, 1)
    rows += [*suite.changing(), *suite.programs()]
    if suite.wants("poisson(rate) binomial(n, p) gamma(a) beta(a, b), arrays of 2^16"):
        rows += suite.array_parameters()
    report.publish("numpy", rows)


if __name__ == "__main__":
    main()
