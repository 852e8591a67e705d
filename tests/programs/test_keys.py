"""One key names one piece of work, in all its parts, and no other."""

import hashlib
import json

import bundle_format
import numpy as np
import pytest

pytestmark = pytest.mark.quick

KEYED = "--generator", "default", "--key", "k"
NOISE = "x = normal(shape=[4, 6], std=2)\noutput x"
SCALED = "x = normal(shape=[4, 6])\nw = const([1.0])\ny = mul(x, w)\noutput y"


@pytest.fixture
def attempt(connected):
    """Runs a draw's words, or a program's text, under the key."""
    for name, values in ("a", [1, 2, 3]), ("b", [1, 2, 4]), ("column", [[1], [2], [3]]):
        np.save(connected.folder / f"{name}.npy", np.float32(values))

    def run(work, code=0):
        (connected.folder / "p.swl").write_text(work)
        words = ["run", "p.swl"] if "\n" in work else ["draw", *work.split()]
        return connected.run(*words, *KEYED, "--json", code=code)

    return run


@pytest.mark.parametrize(
    "first, other",
    [
        ("uniform --shape 8", "gumbel --shape 8"),
        ("uniform --shape 8", "uniform --shape 9"),
        ("uniform --shape 2,4", "uniform --shape 4,2"),
        ("uniform --shape 8", "uniform --shape 8 --dtype f64"),
        ("normal --shape 8 --std 0.1", "normal --shape 8 --std 0.2"),
        ("uniform --shape 8", "uniform --shape 8 --layout torch-cuda --grid-cap 2"),
        ("uniform --shape 8 --layout paddle-cpu", "uniform --shape 8 --low -1 --layout paddle-cpu"),
        ("categorical --shape 8 --weights a.npy", "categorical --shape 8 --weights b.npy"),
        ("normal --shape 3,3 --mean a.npy", "normal --shape 3,3 --mean column.npy"),
        ("dropout --x a.npy", "dropout --x b.npy"),
        ("dropout --x a.npy", "dropout_backward --grad b.npy --p 0.1"),
        ("uniform --shape 4,6", NOISE),
        (NOISE, NOISE.replace("std=2", "std=2, whole=[8, 6], start=[0, 0]")),
        (SCALED, SCALED.replace("mul", "add")),
        (SCALED, SCALED.replace("1.0", "2.0")),
    ],
)
def test_other_work_is_refused_and_the_first_keeps_its_numbers(attempt, first, other):
    drawn = attempt(first).stdout
    assert "would correlate" in attempt(other, code=1).stderr
    assert attempt(first).stdout == drawn


@pytest.mark.parametrize(
    "works",
    [
        [
            "normal --shape 4,6 --std 2",
            "normal --shape 4,6 --std 2.0 --mean 0 --dtype f32 --threads 1 --slice 3:9",
            NOISE,
            "# renamed\nn = 6\nz = normal(std=2e0, shape=[4, n])\noutput z",
            "x = normal(shape=[1, 6], std=2, whole=[4, 6], start=[3, 0])\noutput x",
            "x = normal(shape=5, std=2, whole=[24], start=[7])\noutput x",
        ],
        [
            SCALED,
            SCALED + ", x",
            SCALED.replace("[4, 6]", "[2, 6], whole=[4, 6], start=[2, 0]").replace("1.0", "3.0"),
        ],
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_every_part_of_the_same_work_gets_the_same_grant(attempt, works, order):
    results = [attempt(work) for work in works[::order]]
    assert len({json.loads(each.stdout)["record"] for each in results}) == 1
    assert not any(each.stderr for each in results)


def test_a_backward_draw_takes_only_its_forward_draw_s_grant(attempt):
    backward = "dropout_backward --grad b.npy --p 0.3"
    for _ in range(2):
        assert "needs the key of its forward draw" in attempt(backward, code=1).stderr
    first, second = (json.loads(attempt(w).stdout) for w in ["dropout --x a.npy --p 0.3", backward])
    assert (first["offset"], first["record"]) == ("0", second["record"])


def test_a_plain_request_gets_a_draw_s_grant(attempt, connected):
    drawn = json.loads(attempt("uniform --shape 8").stdout)
    grant = connected.json("grant", "default", "--increment", 4, "--key", "k")
    assert (grant["seed"], grant["offset"]) == (drawn["seed"], drawn["offset"])


def test_a_key_with_no_digest_keeps_its_numbers_and_warns(attempt, connected):
    grant = connected.json("grant", "default", "--increment", 4, "--key", "k")
    result = attempt("uniform --shape 8")
    assert json.loads(result.stdout)["record"] == grant["record"]
    assert "does not say what key 'k'" in result.stderr


def test_the_digest_that_ledgers_hold_never_changes(attempt, daemon):
    attempt(SCALED.replace("[4, 6]", "[4, 6], std=0.5"))
    tensor = bundle_format.digest(bundle_format.chunk_sums(np.float32([1]).tobytes()))
    parts = (
        "normal f32 24 native 0 std=x3fe0000000000000\nmul f32 x=#0 y=#4294967295\n",
        "4,6,\n",
        f"1, f32 {int(tensor.removeprefix('mum64:'), 16)}\n",
    )
    (grant,) = (r for r in daemon.http.records() if r["kind"] == "grant")
    assert grant["digest"].split() == [hashlib.sha256(p.encode()).hexdigest()[:16] for p in parts]
