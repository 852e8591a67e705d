"""Times sw_rng and its bindings through the shared library, on one thread, beside their peers."""

import ctypes
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import report

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
TWISTER = {"twister": "std::mt19937_64"}
RANDOM123 = {"philox4x32": "Random123 Philox4x32", "philox4x64": "Random123 Philox4x64"}
GSL = {"twister": "gsl_rng_mt19937"}
SLAB_ALBEDOS = {1: 0.0, 2: 0.5, 5: 0.8, 10: 0.9, 65: 0.99}  # by the mean number of flights


class Case(NamedTuple):
    title: str
    loop: str  # a function is named by the loop and then by whose generator it runs
    peers: dict[str, str]
    target: float | None = None
    parameter: float = 0
    count: int = 200_000
    ours: str = "ours"


def compile_loops(folder: Path, flags: list[str]) -> ctypes.CDLL:
    library = folder / f"loops{len(flags)}.so"
    sources = ROOT / "api/include/seedwell/seedwell_rng.f90", HERE / "cases.f90", HERE / "cases.cpp"
    includes = [f"-I{ROOT / top / 'include'}" for top in ("api", "generator", "kernels")]
    libraries = [f"-L{report.BUILD}", f"-Wl,-rpath,{report.BUILD}", "-lseedwell", "-lgsl"]
    command = ["g++", *flags, "-shared", "-fPIC", *includes, *sources, *libraries, "-lgfortran"]
    subprocess.run([*command, "-o", library], cwd=folder, check=True)
    return ctypes.CDLL(str(library))


def measure(loops: ctypes.CDLL, case: Case, rounds: int) -> Iterator[dict[str, Any]]:
    """The best thread time of each, taking turns so that they share the machine's moods."""
    best = dict.fromkeys([case.ours, *case.peers], float("inf"))
    means = {}
    for _ in range(rounds):
        for name in best:
            loop = getattr(loops, f"{case.loop}_{name}")
            loop.restype, loop.argtypes = ctypes.c_double, [ctypes.c_int64, ctypes.c_double]
            start = time.thread_time()
            means[name] = loop(case.count, case.parameter)
            best[name] = min(best[name], (time.thread_time() - start) / case.count)
    for name, peer in case.peers.items():
        if abs(means[name] - means[case.ours]) > 0.02 + 0.1 * abs(means[name]):
            raise SystemExit(f"{case.title}: the loops do not do the same work: {means}")
        yield report.versus(case.title, peer, best[case.ours], best[name], case.target)


def cases() -> Iterator[Case]:
    yield Case("uniform", "uniform", TWISTER, 3)
    yield Case("normal", "normal", TWISTER, 8)
    yield Case("exponential", "exponential", TWISTER)
    yield Case("integer below 1000", "below", TWISTER, parameter=1000)
    yield Case("std::gamma_distribution", "gamma", TWISTER, parameter=2.5, count=50_000)
    for flights, albedo in SLAB_ALBEDOS.items():
        title, count = f"slab, {flights} flights a particle", 100_000 // flights
        yield Case(title, "slab", RANDOM123, 1, albedo, count)
    yield Case("slab, 5 flights, from a cursor", "slab", RANDOM123, 1, 0.8, 20_000, "cursor")
    for length in 1, 4, 16, 64:
        yield Case(f"{length} uniforms a particle", "short", RANDOM123, 1, length, 20_000)
    yield Case("Fortran uniform", "fortran_uniform", {"intrinsic": "random_number"})
    yield Case("gsl_rng_uniform", "gsl_uniform", GSL)
    yield Case("gsl_ran_gaussian_ziggurat", "gsl_normal", GSL)


def main() -> None:
    rounds = 7 if report.arguments(__doc__).parse_args().quick else 41
    with tempfile.TemporaryDirectory(dir=report.BUILD) as folder:
        plain = compile_loops(Path(folder), ["-O2"])
        rows = [row for case in cases() for row in measure(plain, case, rounds)]
        native = compile_loops(Path(folder), ["-O3", "-march=native"])
        for loop in "uniform", "normal":
            rows += measure(native, Case(f"{loop}, -O3 -march=native", loop, TWISTER), rounds)
    report.publish("rng", rows)


if __name__ == "__main__":
    main()
