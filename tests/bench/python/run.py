"""Times the Python package beside PyTorch, NumPy and our own C."""

import ctypes
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import report
import torch
import turns
from report import Row
from turns import Race, Timer

sys.path.insert(0, str(report.BUILD / "python"))
import seedwell  # noqa: E402
import seedwell.torch as swt  # noqa: E402

SIZES = {"2^16": 2**16, "1000003": 1000003, "2^24": 2**24}
NUMPY_METHODS = {"uniform": "random", "normal": "standard_normal"}

c_rate = ctypes.CDLL(report.BUILD / "tests/bench/python/libbench_c_rate.so").fill_repeatedly
c_rate.argtypes = [ctypes.c_bool, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int, ctypes.c_int64]


def new_cursor() -> seedwell.Cursor:
    return seedwell.Grant("bench/cpu", 1, 0, 2**40, 1).cursor()


def statement(text: str, **names: Any) -> Timer:
    return turns.statement(text, torch=torch, np=np, **names)


def in_c(op: str, out: np.ndarray) -> Timer:
    def run(repeats: int) -> float:
        start = time.perf_counter()
        assert not c_rate(op == "normal", out.ctypes.data, out.size, 1, repeats)
        return time.perf_counter() - start

    return run


class Suite(Race):
    def fills(self, op: str, label: str, count: int) -> Iterator[Row]:
        tensor, is_small = torch.zeros(count), count < 2**16
        names = {"t": tensor, "a": tensor.numpy(), "c": new_cursor(), "g": np.random.default_rng(1)}
        pytorch = statement(f"t.{op}_()", **names), 1 if is_small else 4
        numpy = statement(f"g.{NUMPY_METHODS[op]}(out=a, dtype=np.float32)", **names)
        c = in_c(op, names["a"]), None if is_small else 0.95
        case = f"{op} f32 {label}"
        yield from self.race(
            f"{case}, into an array",
            statement(f"c.{op}(out=a)", **names),
            {"C": c, "PyTorch": pytorch, "NumPy": (numpy, None if is_small else 5)},
        )
        yield from self.race(
            f"{case}, into a tensor",
            statement(f"c.{op}(out=t)", **names),
            {"C": c, "PyTorch": pytorch},
        )
        yield from self.race(
            f"{case}, new array",
            statement(f"c.{op}({count})", **names),
            {"NumPy": (statement(f"g.{NUMPY_METHODS[op]}({count}, np.float32)", **names), None)},
        )

    def dropout(self, label: str, count: int, dtype: torch.dtype) -> Iterator[Row]:
        x = torch.ones(count, dtype=dtype, requires_grad=True)
        step, names = "torch.autograd.grad(layer(x), x, grad)", {"x": x, "grad": torch.ones_like(x)}
        pytorch = statement(step, layer=torch.nn.Dropout(0.1), **names)
        yield from self.race(
            f"Dropout {str(dtype).removeprefix('torch.')} {label}, forward and backward",
            statement(step, layer=swt.Dropout(0.1, new_cursor()), **names),
            {"PyTorch": (pytorch, 5 if count >= 2**16 else None)},
        )

    def untuned(self) -> Iterator[Row]:
        names = {
            "c": new_cursor(),
            "g": np.random.default_rng(1),
            "w": np.full(1000, 1e-3),
            "t": torch.zeros(1000, 1000).t(),
            "a": np.zeros((300_000, 3), "f4")[:, :2],
            "s": new_cursor().split(99),
        }
        for case, ours, peer, theirs in [
            ("uniform f64 1", "c.uniform(1, dtype='f64')", "NumPy", "g.random(1)"),
            ("uniform f64 100003", "c.uniform(100003, dtype='f64')", "NumPy", "g.random(100003)"),
            ("gamma 37", "c.gamma(37, alpha=0.3)", "NumPy", "g.standard_gamma(0.3, 37, 'f4')"),
            ("randint 37", "c.randint(37, high=1000)", "NumPy", "g.integers(1000, size=37)"),
            ("categorical 37", "c.categorical(37, weights=w)", "NumPy", "g.choice(1000, 37, p=w)"),
            ("normal, transposed 10^6", "c.normal(out=t)", "PyTorch", "t.normal_()"),
            ("normal, 2 columns of 3", "c.normal(out=a)", "NumPy", "a[:] = g.normal(size=a.shape)"),
            ("a stream for a task", "s.child(5).numpy()", "NumPy", "np.random.default_rng(5)"),
        ]:
            peers = {peer: (statement(theirs, **names), None)}
            yield from self.race(case, statement(ours, **names), peers)
        for count in 1, 10_000:
            text = "".join(f"a{i} = normal(shape=16)\noutput a{i}\n" for i in range(count))
            yield from self.race(
                f"Program.run, {count} outputs of 16 normals",
                statement("p.run(c)", p=seedwell.Program(text), **names),
                {
                    "NumPy": (
                        statement(f"[g.normal(size=16) for _ in range({count})]", **names),
                        None,
                    )
                },
            )

    def others(self) -> Iterator[Row]:
        for call in "random()", "random(2**16)", "standard_normal(2**16)":
            yield from self.race(
                f"Generator.{call}",
                statement(f"g.{call}", g=new_cursor().numpy()),
                {"NumPy PCG64": (statement(f"g.{call}", g=np.random.default_rng(1)), None)},
            )
        data, epoch = torch.utils.data, "for batch in sampler: pass"
        theirs = data.BatchSampler(data.DistributedSampler(range(10**6), 8, 0), 32, True)
        yield from self.race(
            "Sampler, rank 0 of 8 over 10^6",
            statement(epoch, sampler=swt.Sampler(10**6, new_cursor(), 256, rank=0, world_size=8)),
            {"PyTorch": (statement(epoch, sampler=theirs), None)},
        )


def main() -> None:
    parser = report.arguments(__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cases")
    args = parser.parse_args()
    torch.set_num_threads(1)
    seedwell.set_threads(1)
    suite = Suite(0.1 if args.quick else 0.6, args.only)
    sizes = {"16": 16} | (dict(list(SIZES.items())[:2]) if args.quick else SIZES)
    rows = [row for op in NUMPY_METHODS for size in sizes.items() for row in suite.fills(op, *size)]
    for dtype in torch.float32, torch.bfloat16:
        rows += [row for size in sizes.items() for row in suite.dropout(*size, dtype)]
    report.publish("python", [*rows, *suite.untuned(), *suite.others()])


if __name__ == "__main__":
    main()
