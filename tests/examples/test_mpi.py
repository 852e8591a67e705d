"""The Monte Carlo example, on Open MPI."""

import shutil
import subprocess

import numpy as np
import pytest
from paths import matching

from ..conformance.reference import floats
from ..conformance.reference.stream import Stream

LOCAL = [
    "--allow-run-as-root",
    "--oversubscribe",
    "--host",
    "localhost:5",
    "--mca",
    "btl",
    "self,vader",
]


@pytest.fixture
def start(build, env, daemon):
    if not all(map(shutil.which, ["mpirun", "mpicc"])):
        pytest.skip("Open MPI is not installed")
    (program,) = matching(build, "tests/**/example_slab")
    return lambda ranks, key, particles: subprocess.Popen(
        ["mpirun", *LOCAL, "-np", str(ranks), program, key, str(particles)],
        env={**env, **daemon.client_env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )


def finish(process):
    with process:
        lines = process.stdout.read().splitlines()
    assert process.returncode == 0
    return dict(line.split() for line in lines)


def fate(seed, offset):
    """One particle, from the specification of its generator."""
    places = np.arange(128, dtype=np.uint64)
    uniforms = iter(floats.uniform(Stream(seed, offset, places, 0, places.shape), "f64", 0, 1))
    x, direction = 0, 1
    flights = Stream(seed, offset, places + 2**55, 0, places.shape)
    for flight in floats.exponential(flights, "f64", 1):
        x += direction * flight
        if not 0 <= x <= 2:
            return "reflected" if x < 0 else "transmitted"
        if next(uniforms) >= 0.9:
            return "absorbed"
        direction = 2 * next(uniforms) - 1


def test_any_number_of_ranks_gives_the_same_answer(start, daemon):
    answers = [finish(start(ranks, "run-1", 301)) for ranks in (1, 2, 5)]
    assert answers[0] == answers[1] == answers[2]

    (grant,) = [record for record in daemon.http.records() if record["kind"] == "grant"]
    fates = [fate(int(grant["seed"]), int(grant["offset"]) + 4 * i) for i in range(301)]
    for name in "reflected", "absorbed", "transmitted":
        assert int(answers[0][name]) == fates.count(name)


def test_the_job_outlives_the_daemon(start, daemon):
    job = start(2, "run-2", 10**7)
    assert job.stdout.readline().startswith("record")
    daemon.kill()
    assert job.poll() is None
    # The known solution for isotropic scattering at this thickness and albedo.
    counts = finish(job)
    assert int(counts["reflected"]) / 10**7 == pytest.approx(0.3616, abs=0.001)
    assert int(counts["transmitted"]) / 10**7 == pytest.approx(0.3565, abs=0.001)


def test_the_example_compiles_as_cpp(root):
    if not shutil.which("mpicxx"):
        pytest.skip("Open MPI is not installed")
    includes = [f"-I{root / top / 'include'}" for top in ("api", "generator", "kernels")]
    source = root / "docs/examples/mpi/slab.c"
    subprocess.run(["mpicxx", "-std=c++20", "-fsyntax-only", *includes, source], check=True)
