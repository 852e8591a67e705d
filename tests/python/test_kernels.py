"""The op table as Python sees it, on NumPy arrays and other buffers."""

import array
import ast
import gc
import inspect
import pickle
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import seedwell
from command_line import Cli
from seedwell import Draw, InvalidError, Shard, UnsupportedError, ops

pytestmark = pytest.mark.quick

DRAW = Draw(0x1234_5678_9ABC_DEF0, 2**40)


class OnlyDLPack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class OnlyOldDLPack:
    def __init__(self, values):
        self.__dlpack__ = lambda stream=None: values.__dlpack__()


def test_bits_are_random123s_known_answer():
    assert Draw(0).bits(4).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("uniform", {"low": -3, "high": 0.5, "dtype": "f16"}),
        ("normal", {"std": 2, "dtype": "bf16"}),
        ("normal", {"layout": "torch-cuda", "grid_cap": "H100"}),
        ("randint", {"low": 2**63 + 1, "high": 2**64, "dtype": "u64"}),
        ("randint", {"low": -(2**62) - 1, "high": 7}),
        ("gamma", {"alpha": 0.3, "dtype": "f64"}),
        ("bernoulli", {"p": 0.2}),
    ],
)
def test_draws_equal_the_command_lines(build, tmp_path, op, params):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in params.items()]
    where = "--seed", DRAW.seed, "--offset", DRAW.offset, "--out", "x.npy"
    Cli(build, tmp_path)("draw", op, "--shape", "5,301", *where, *options)
    ours, theirs = getattr(DRAW, op)((5, 301), **params), np.load("x.npy")
    assert (ours.dtype, ours.shape, ours.tobytes()) == (theirs.dtype, (5, 301), theirs.tobytes())


def test_the_stub_has_each_random_op_with_its_parameters():
    stub = ast.parse((Path(seedwell.__file__).parent / "_native.pyi").read_text())
    source = next(node for node in stub.body if getattr(node, "name", "") == "Source")
    typed = {f.name: [a.arg for a in f.args.args + f.args.kwonlyargs] for f in source.body}
    real = {
        name: list(inspect.signature(op).parameters)
        for name, op in vars(seedwell.Source).items()
        if name[0] != "_"
    }
    assert typed == {name: names[: names.index("out")] for name, names in real.items()}
    assert "the standard deviation" in DRAW.normal.__doc__


@pytest.mark.parametrize("dtype", ["f64", "float64", float, np.float64, np.dtype("d")])
def test_a_dtype_may_be_spelled_in_any_usual_way(dtype):
    assert DRAW.uniform(3, dtype=dtype).dtype == np.float64


def test_any_view_gets_the_values_of_its_indices():
    rng = np.random.default_rng(7)
    for _ in range(200):
        shape = rng.integers(1, 9, rng.integers(0, 5)).tolist()
        steps = tuple(slice(None, None, rng.choice([1, 2, -1, -3])) for _ in shape)
        base = np.full(shape, -1, rng.choice(["f2", "f4", "f8"]))
        view = base[(*steps, ...)].transpose(rng.permutation(len(shape)))
        assert DRAW.uniform(out=view) is view
        assert np.array_equal(view, DRAW.uniform(view.shape, dtype=view.dtype))
        assert np.count_nonzero(base != -1) == view.size


def test_a_shard_is_its_part_of_the_whole():
    whole = DRAW.normal((6, 40))
    assert np.array_equal(
        DRAW.normal((6, 10), shard=Shard.along(1, (6, 10), 2, 4)), whole[:, 20:30]
    )
    assert np.array_equal(DRAW.normal(9, shard=(240, 55)), whole.ravel()[55:64])


@pytest.mark.parametrize("wrap", [memoryview, OnlyDLPack, OnlyOldDLPack])
def test_buffers_and_dlpack_are_filled_in_place(wrap):
    values = np.zeros((4, 6), np.float32)
    before = sys.getrefcount(values)
    DRAW.normal(out=wrap(values))
    assert np.array_equal(values, DRAW.normal((4, 6)))
    assert sys.getrefcount(values) == before


def test_the_standard_librarys_arrays_are_filled():
    assert DRAW.bits(out=bytearray(9)) == DRAW.bits(9, dtype="u8").tobytes()
    assert (
        DRAW.uniform(out=array.array("d", [0] * 3)).tolist()
        == DRAW.uniform(3, dtype=float).tolist()
    )


def read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    ("out", "error", "words"),
    [
        (read_only(np.zeros(4, "u4")), InvalidError, "read-only"),
        (OnlyDLPack(read_only(np.zeros(4, "u4"))), (InvalidError, BufferError), "read-?only"),
        (bytes(4), InvalidError, "read-only"),
        (
            np.lib.stride_tricks.as_strided(np.zeros(4, "u4"), (3, 2), (4, 4)),
            InvalidError,
            "overlap",
        ),
        (np.zeros(4, ">u4"), UnsupportedError, "byte order"),
        (np.zeros(4, "u4,u1")["f0"], InvalidError, "stride"),
        (np.zeros(4, "f4"), InvalidError, "not f32"),
        (np.zeros(4, object), InvalidError, "object"),
        (np.zeros(4, "M8[s]"), InvalidError, "datetime"),
        (np.zeros(4, np.longdouble), InvalidError, "float128"),
        (np.zeros([1] * 9, "u4"), InvalidError, "8 axes"),
        ([0, 0], TypeError, "must be an array"),
    ],
)
def test_an_output_that_cannot_be_written_rightly_is_refused(out, error, words):
    with pytest.raises(error, match=words):
        DRAW.bits(out=out)
    assert not isinstance(out, np.ndarray) or not out.astype(bool).any()


def test_an_input_may_be_the_output_but_not_overlap_it():
    x = np.ones(100, np.float32)
    with pytest.raises(InvalidError, match="overlaps"):
        DRAW.dropout(x[:-1], out=x[1:])
    DRAW.dropout(x, 0.25, out=x)
    assert np.array_equal(x == 0, DRAW.bernoulli(100, p=0.25))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: DRAW.uniform(0, 1), TypeError, "only the shape"),
        (lambda: DRAW.bernoulli(np.ones(3)), TypeError, "out="),
        (lambda: DRAW.uniform(2.5), TypeError, "shape"),
        (lambda: DRAW.uniform((2, -1)), InvalidError, "negative"),
        (lambda: DRAW.uniform((2**40, 2**40)), InvalidError, "2\\^56"),
        (lambda: DRAW.uniform(), InvalidError, "needs a shape"),
        (lambda: DRAW.uniform(3, sigma=1), TypeError, "sigma"),
        (lambda: DRAW.uniform(3, shape=3), TypeError, "twice"),
        (lambda: DRAW.uniform(3, low="0"), TypeError, "str"),
        (lambda: DRAW.uniform(3, out=np.zeros(4, "f")), InvalidError, "another shape"),
        (lambda: DRAW.uniform(3, shard=((4, 4), 0)), InvalidError, "axes"),
        (lambda: DRAW.normal(3, std=float("nan")), InvalidError, "std"),
        (lambda: DRAW.randint(3, high=2**70), InvalidError, "outside"),
        (lambda: Draw(-1), InvalidError, "outside"),
        (lambda: Draw(1, 2).bits(1), InvalidError, "multiple of 4"),
        (
            lambda: Draw(1, 0, 4).uniform(10**6, layout="torch-cuda", grid_cap=1),
            seedwell.ExhaustedError,
            "only 4",
        ),
        (lambda: seedwell.Source.bits(7, 3), TypeError, "draws from"),
        (lambda: ops.add(np.ones(2), 1, shard=(2, 0)), TypeError, "shard"),
        (lambda: ops.sub, AttributeError, "logical_not"),
        (lambda: seedwell.set_threads(0), InvalidError, "at least 1"),
    ],
)
def test_a_bad_call_names_its_fault(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_tensor_ops_agree_with_numpy():
    x, y = DRAW.normal((3, 50)), DRAW.uniform(50)
    assert np.array_equal(ops.where(ops.less(x, y), x, np.float32(2)), np.where(x < y, x, 2))
    assert np.array_equal(ops.cast(x, dtype=np.float16), x.astype(np.float16))
    assert np.array_equal(ops.logical_not(x > 0), x <= 0)
    assert pickle.loads(pickle.dumps(DRAW)).categorical(9, weights=y).max() < 50


def test_a_list_serves_as_an_input():
    weights = [0.5, 0, 2]
    expected = DRAW.categorical(99, weights=np.array(weights))
    assert np.array_equal(DRAW.categorical(99, weights=weights), expected)
    assert np.array_equal(DRAW.categorical(99, weights=(1, 0, 4)), expected)


def test_other_threads_run_during_a_long_fill():
    out = np.zeros(2**22, np.float64)
    saw_it_half_done, deadline = False, time.monotonic() + 30
    while not saw_it_half_done and time.monotonic() < deadline:
        out[:] = 0
        filler = threading.Thread(target=lambda: DRAW.gamma(out=out, alpha=3, threads=1))
        filler.start()
        while filler.is_alive():
            saw_it_half_done |= bool(out[0] and not out[-1])
    assert saw_it_half_done


def test_calls_leak_nothing():
    def work():
        for _ in range(2000):
            DRAW.dropout(OnlyDLPack(DRAW.uniform([2, 3])), shard=([4, 3], [1, 0]))
            DRAW.randint(2, high=2**64, dtype=np.uint64)
            with pytest.raises(InvalidError):
                DRAW.dropout(memoryview(np.ones(2)), 7)

    work()
    tracemalloc.start()
    work()
    gc.collect()
    kept_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept_bytes < 30_000


def test_integers_serve_as_chances_and_stay_exact_elsewhere():
    draw = seedwell.Draw(7)
    for op, name in (
        ("categorical", "weights"),
        ("categorical_logits", "logits"),
        ("bernoulli", "p"),
    ):
        expected = getattr(draw, op)((9, 3), **{name: np.array([1.0, 0.0, 1.0])})
        for given in [1, 0, 1], np.array([1, 0, 1]), np.array([True, False, True]):
            assert np.array_equal(getattr(draw, op)((9, 3), **{name: given}), expected)
    odd = 2**60 + 1
    assert draw.binomial(n=[odd], p=1)[0] == draw.shuffle([odd])[0].item() == odd
