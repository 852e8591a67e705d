"""Receipts of draws whose parameters are tensors."""

import numpy as np
import pytest

from .test_receipts import draw, replay, tally

pytestmark = pytest.mark.quick

INPUTS = "--input", "a.npy", "--input", "f.npy"
DRAWS = [
    "beta --shape 300,3 --alpha a.npy --beta 0.001",
    "student_t --shape 9 --df inf --dtype f16",
    "exponential --shape 9 --scale 3",
    "normal --shape 2^30,3 --mean a.npy --std a.npy --slice 1000000000:1000000100",
    "dirichlet --shape 1000,3 --alpha a.npy --slice 7:2000",
    "multivariate_normal --shape 50,3 --mean a.npy --factor f.npy --dtype f64",
]


@pytest.fixture(autouse=True)
def generator(daemon):
    daemon.http.put("/v1/generators/g/cpu", seed=1234)


def test_they_verify_and_replay_once_the_parameters_are_supplied(cli):
    np.save(cli.folder / "a.npy", np.float32([0.1, 2, 30]))
    np.save(cli.folder / "f.npy", np.arange(6).reshape(3, 2))
    drawn = [draw(cli, words) for words in DRAWS]
    cli.export("g")
    assert tally(cli.verify()) == [2, 0, 4, 0]
    assert tally(cli.verify(*INPUTS)) == [len(DRAWS), 0, 0, 0]
    for values, receipt in zip(drawn, cli.receipts(), strict=True):
        assert replay(cli, receipt, *INPUTS).tobytes() == values.tobytes()


def test_a_bad_element_takes_no_grant(cli):
    np.save(cli.folder / "a.npy", np.append(np.ones(400_000), -1))
    words = "draw", "gamma", "--alpha", "a.npy", "--generator", "g", "--out", "x.npy"
    assert "alpha[400000] is -1" in cli.fails(*words)
    assert cli.json("draw", "bits", "--shape", 1, "--generator", "g")["offset"] in (0, "0")
