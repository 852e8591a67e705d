"""Receipts of discrete laws, choices and shuffles."""

import numpy as np
import pytest

from .test_receipts import draw, replay, tally

pytestmark = pytest.mark.quick

INPUTS = "--input", "w.npy", "--input", "n.npy", "--input", "x.npy"
ALONE = [
    "binomial --shape 300 --n 9223372036854775807 --p 1e-17",
    "hypergeometric --shape 300 --good 500 --bad 700 --sample 300",
    "geometric --shape 9 --p 1e-30 --saturate 1",
    "choose --shape 2^30,5 --n 52 --slice 1000000001:1000000100",
    "choose --n 300000 --slice 7:200000",
]
WITH_INPUTS = [
    "poisson --shape 100,3 --rate w.npy",
    "randint --shape 100,3 --high n.npy --dtype u16",
    "multinomial --shape 50,3,3 --weights w.npy --n n.npy --slice 4:401",
    "multivariate_hypergeometric --shape 50,3 --colors n.npy --sample 77",
    "choose_weighted --shape 50,2 --weights w.npy",
    "categorical_logits --shape 50 --logits w.npy",
    "shuffle --x x.npy",
    "shuffle_each --x x.npy --axis 0 --slice 5:200001",
]


def test_they_verify_and_replay_once_the_inputs_are_supplied(daemon, cli):
    daemon.http.put("/v1/generators/g/cpu", seed=1234)
    x = np.arange(300_000).reshape(-1, 3)  # several pieces long
    np.save(cli.folder / "w.npy", np.float32([0.1, 2, 3]))
    np.save(cli.folder / "n.npy", np.array([7, 90, 1000]))
    np.save(cli.folder / "x.npy", x)
    drawn = [draw(cli, words) for words in ALONE + WITH_INPUTS]
    assert np.array_equal(np.sort(drawn[-2], axis=0), x)
    cli.export("g")
    assert tally(cli.verify()) == [len(ALONE), 0, len(WITH_INPUTS), 0]
    assert tally(cli.verify(*INPUTS)) == [len(drawn), 0, 0, 0]
    for values, receipt in zip(drawn, cli.receipts(), strict=True):
        assert replay(cli, receipt, *INPUTS).tobytes() == values.tobytes()
