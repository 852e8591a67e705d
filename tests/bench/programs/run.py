"""Times programs: fusion, threads, dispatch, observers, scaling, and `seedwell draw`."""

import ctypes
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import report
import torch
from report import Row, versus, within

GRAPH, INTERPRETED, UNFUSED, EMPTY_KERNELS = 0, 1, 2, 4
Timer = Callable[[], float]

library = ctypes.CDLL(str(report.BUILD / "tests/bench/programs/libbench_programs.so"))
pointer, text_type, integer, real = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int, ctypes.c_double
for name, result, parameters in [
    ("bench_compile", pointer, [text_type, integer]),
    ("bench_executor", pointer, [pointer, integer, integer]),
    ("bench_run", real, [pointer]),
    ("bench_run_from_text", real, [text_type, integer, integer]),
    ("bench_events", real, [real, ctypes.c_uint64]),
    ("sw_executor_free", None, [pointer]),
    ("sw_program_free", None, [pointer]),
]:
    getattr(library, name).restype, getattr(library, name).argtypes = result, parameters


def race(rounds: int, *timers: Timer) -> list[float]:
    """The best time of each, taking turns so that they share the machine's moods."""
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def timed(work: Callable[[], object]) -> Timer:
    def timer() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return timer


def from_text(text: str, variants: int, threads: int = 1) -> Timer:
    """Compiles, allocates, runs and frees."""
    return partial(library.bench_run_from_text, text.encode(), variants, threads)


@contextmanager
def again(text: str, variants: int, threads: int = 1) -> Iterator[Timer]:
    """Only runs, in memory that has been touched."""
    program = library.bench_compile(text.encode(), variants)
    executor = library.bench_executor(program, variants, threads)
    library.bench_run(executor)
    yield partial(library.bench_run, executor)
    library.sw_executor_free(executor)
    library.sw_program_free(program)


def peak_bytes(timer: Timer) -> int:
    """How far the work raises this process's resident memory."""

    def status(field: str) -> int:
        with open("/proc/self/status") as file:
            return next(1024 * int(line.split()[1]) for line in file if line.startswith(field))

    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    before = status("VmRSS")
    timer()
    return status("VmHWM") - before


def fusion(quick: bool) -> Iterator[Row]:
    power = 24 if quick else 26
    count, rounds = 2**power, 2 if quick else 5
    text = (
        f"w = normal(shape={count})\ndrop = bernoulli(shape=w, p=0.1)\n"
        "keep = logical_not(drop)\ny = mul(w, keep)\noutput y"
    )

    def eager() -> torch.Tensor:
        drop = torch.empty(count, dtype=torch.bool).bernoulli_(0.1)
        return torch.randn(count) * torch.logical_not(drop)

    for threads in 1, 2:
        torch.set_num_threads(threads)
        case = f"chain 2^{power}, {threads} thread{'s' * (threads > 1)}"
        timers = (from_text(text, variants, threads) for variants in (GRAPH, INTERPRETED))
        fused, interpreted = race(rounds, *timers)
        (pytorch,) = race(2, timed(eager))
        yield versus(case, "our interpreter", fused, interpreted, 2)
        yield versus(case, "PyTorch eager", fused, pytorch, 5)
        with again(text, GRAPH, threads) as ours, again(text, INTERPRETED, threads) as theirs:
            yield versus(f"{case}, run again", "our interpreter", *race(rounds, ours, theirs), 2)

    # No schedule can beat the normals alone, so this ratio bounds the first.
    times = race(
        rounds,
        from_text(f"y = normal(shape={count})\noutput y", GRAPH),
        from_text(text, INTERPRETED),
    )
    yield versus("only the normals of that chain, 1 thread", "our interpreter", *times, None)
    light = f"""
        x = uniform(shape=[{count >> 10}, 1024])
        bias = const(0.5, shape=1024)
        shifted = add(x, bias)
        big = greater(shifted, 1)
        half = mul(shifted, 0.5)
        picked = where(big, half, x)
        y = cast(picked, dtype=bf16)
        output y"""
    times = race(rounds, from_text(light, GRAPH), from_text(light, INTERPRETED))
    yield versus(f"uniform and 5 tensor ops, 2^{power}, 1 thread", "our interpreter", *times, None)

    share = peak_bytes(from_text(text, GRAPH, 2)) / (4 * count)
    yield report.row("chain, peak memory", "1.1 x the output", 1.1 / share, 1, f"{share:.3f} x")


def branches(quick: bool) -> Iterator[Row]:
    for width, power in (2, 22), (8, 17), (64, 13):
        text = f"steps {2 ** (22 if quick else 24) // (width << power) or 1}\n" + "".join(
            f"a{i} = normal(shape={2**power + i})\nb{i} = gumbel(shape=a{i})\n"
            f"c{i} = mul(a{i}, b{i})\noutput c{i}\n"
            for i in range(width)
        )
        with again(text, GRAPH, 2) as two, again(text, GRAPH, 1) as one:
            yield versus(
                f"{width} branches of 2^{power}, 2 threads", "1 thread", *race(15, two, one), 1.8
            )


def chain_of(count: int, steps: int = 1) -> str:
    lines = (f"v{i + 1} = add(v{i}, 1)\n" for i in range(count - 1))
    return f"steps {steps}\nv0 = normal(shape=16)\n{''.join(lines)}output v{count - 1}"


def dispatch(quick: bool) -> Iterator[Row]:
    for count in 1000, 100_000:
        text = chain_of(count, 200_000 // count)
        for case, variants, budget_ns in [
            ("instruction", INTERPRETED, 50),
            ("fused instruction", GRAPH, 50),
            ("actor", UNFUSED, 200),
        ]:
            with again(text, variants | EMPTY_KERNELS, 2) as bare, again(text, variants, 2) as full:
                bare_ns, full_ns = (t * 1e9 / 200_000 for t in race(3 if quick else 9, bare, full))
            note = f"; {full_ns:.0f} with an add of 16"
            yield within(f"dispatch, one {case} of {count}", bare_ns, budget_ns, "ns", note)


def observers(quick: bool) -> Iterator[Row]:
    count = 10**6 if quick else 10**7
    timers = (partial(library.bench_events, p, count) for p in (-1, 1e-4))
    idle, rare = (t * 1e9 / count for t in race(9, *timers))
    (always,) = race(5, partial(library.bench_events, 1, count // 10))
    yield within("event, no observer", idle, 3, "ns")
    yield within("event, observer at p = 1e-4", rare, 3, "ns")
    each = always / (count // 10)
    yield report.row(
        "event, observer at p = 1",
        "no observer",
        idle / 1e9 / each,
        None,
        report.words(each),
        seconds=each,
    )


def scaling(quick: bool) -> Iterator[Row]:
    for name, variants in ("interpreter", INTERPRETED), ("graph", GRAPH):
        timers = (from_text(chain_of(count), variants) for count in (10_000, 100_000))
        short, long = race(3 if quick else 7, *timers)
        note = f"{long * 10:.2f} us a line against {short * 100:.2f}; quadratic would give 0.1"
        case = f"compile and run 100,000 lines, {name}"
        yield report.row(case, "10 x 10,000 lines", 10 * short / long, 0.7, note)


def command(*words: str) -> Timer:
    line = [report.BUILD / "seedwell", *words, "--seed=1", "--threads=1"]
    return timed(partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL))


def untuned(quick: bool) -> Iterator[Row]:
    steps, rows, rng = 10**4 if quick else 10**5, 10**6 if quick else 10**7, np.random.default_rng()

    def walk() -> None:
        x = np.zeros(4, "f4")
        for _ in range(steps):
            x += rng.standard_normal(4, "f4")

    def scale() -> None:
        rng.standard_normal((rows, 3), "f4") * np.float32([1, 2, 3]) + np.float32(0.5)

    loop = f"steps {steps}\nx = const(0.0, shape=4)\ne = normal(shape=x)\nupdate x = add(x, e)"
    times = race(3, from_text(f"{loop}\noutput x", GRAPH), timed(walk))
    yield versus(f"{steps} steps of 4 elements", "NumPy", *times, None)
    broadcast = f"""
        x = normal(shape=[{rows}, 3])
        row = const([1.0, 2, 3])
        half = const(0.5)
        scaled = mul(x, row)
        y = add(scaled, half)
        output y"""
    times = race(3, from_text(broadcast, GRAPH), timed(scale))
    yield versus(f"{rows} rows of 3, by a row and a scalar", "NumPy", *times, None)
    ours = command("draw", "bernoulli", f"--shape={10 * rows}")
    times = race(3, ours, timed(lambda: (rng.random(10 * rows, "f4") < 0.5).mean()))
    yield versus(f"draw and describe {10 * rows} bernoullis", "NumPy", *times, None)


def draw(quick: bool) -> Iterator[Row]:
    seedwell = partial(command, "draw", "normal")
    power, rng = 24 if quick else 26, np.random.default_rng()

    def describe() -> None:
        values = rng.standard_normal(2**power, "f4")
        values.min(), values.max(), values.mean(), values.std(), np.histogram(values, 20)

    with tempfile.TemporaryDirectory(dir=report.BUILD) as folder:
        ours = seedwell(f"--shape=2^{power}", f"--out={folder}/ours.npy")
        theirs = timed(lambda: np.save(f"{folder}/theirs.npy", rng.standard_normal(2**power, "f4")))
        yield versus(f"draw 2^{power} normals to .npy", "NumPy", *race(3, ours, theirs), None)
    times = race(3, seedwell(f"--shape=2^{power}"), timed(describe))
    yield versus(f"draw and describe 2^{power} normals", "NumPy", *times, None)
    (seconds,) = race(9, seedwell("--shape=2^40", "--slice=2^39:549755813988"))
    yield within("draw 100 of 2^40 normals", seconds * 1e3, 50, "ms")


def main() -> int:
    every = fusion, branches, dispatch, observers, scaling, untuned, draw
    parts = {part.__name__: part for part in every}
    parser = report.arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    report.publish(
        "programs", [row for name in arguments.only for row in parts[name](arguments.quick)]
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
