"""seedwell draw, and the .npy files that it reads and writes."""

import io
import re
import resource
import signal
import time

import numpy as np
import pytest

pytestmark = pytest.mark.quick

SEED = ("--seed", 12345678901234567890)
DTYPES = {
    "bool": "?", "u8": "u1", "i8": "i1", "u16": "u2", "i16": "i2", "u32": "u4", "i32": "i4",
    "u64": "u8", "i64": "i8", "f16": "f2", "f32": "f4", "f64": "f8", "complex64": "c8",
    "complex128": "c16",
}  # fmt: skip


def test_bits_are_the_published_philox_words(seedwell):
    words = seedwell.draw("bits", "--shape", 4, "--seed", 0)
    assert words.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


# For ops that cannot take the same tensor for every parameter.
OWN_ARGUMENTS = {
    "triangular": {"high": 3},
    "multivariate_normal": {"factor": "m"},
    "binomial": {"n": 30},
    "hypergeometric": {"good": 5, "bad": 7, "sample": 4},
    "zipf": {"a": 2},
    "logseries": {"p": 0.6},
    "randint": {"high": 9},
    "randint_closed": {"high": 9},
    "multinomial": {"n": 30},
    "multivariate_hypergeometric": {"colors": "c", "sample": 9},
    "choose": {"n": 30},
    "wishart_factor": {"df": 9},
}
SQUARE = ("wishart_factor", "lkj_cholesky")


def test_every_op_in_the_help_can_be_drawn_and_equals_its_one_line_program(seedwell):
    np.save(seedwell.folder / "x.npy", np.linspace(0.1, 1, 24, dtype="f4").reshape(3, 8))
    np.save(seedwell.folder / "m.npy", np.linspace(0, 1, 16).reshape(8, 2))
    np.save(seedwell.folder / "c.npy", np.arange(8))
    listing = (
        seedwell("draw", "--help").split("OP, and its parameters:\n")[1].split("\n\n")[0] + "\n"
    )
    ops = re.findall(r"^  (\w+) .*\n((?:      --.*\n)*)", listing, re.M)
    assert len(ops) >= 30
    for op, parameters in ops:
        needed = re.findall(r"--(\w+) (?!.*default)", parameters)
        tensors = re.findall(r"--(\w+) .*\.npy", parameters)
        given = {p: "x" if p in tensors else 3 for p in needed} | OWN_ARGUMENTS.get(op, {})
        flags = [
            w for p, v in given.items() for w in (f"--{p}", f"{v}.npy" if isinstance(v, str) else v)
        ]
        arguments = "".join(f"{p}={v}, " for p, v in given.items())
        is_random = "draws nothing" not in seedwell.refuses("draw", op, *SEED, "--dtype", "none")
        rows = 8 if op in SQUARE else 3
        drawn = seedwell.draw(op, *flags, "--shape", f"{rows},8", *(SEED if is_random else ()))
        line = f"{op}({arguments}shape=[{rows}, 8])"
        if op == "dropout_backward":
            line = "dropout(x)"
        inputs = "x = input('x.npy')\nm = input('m.npy')\nc = input('c.npy')"
        ran = seedwell.program(f"{inputs}\ny = {line}\noutput y", *SEED)["y"]
        assert drawn.shape == (rows, 8) and drawn.tobytes() == ran.tobytes(), op


# Each is several pieces long.
@pytest.mark.parametrize(
    "op, arguments",
    [
        ("normal", {"dtype": "f64"}),
        ("randperm", {}),
        ("uniform", {"layout": "torch-cuda", "grid_cap": "H100"}),
        ("randint", {"layout": "paddle-gpu", "grid_cap": 640, "high": 1000}),
        ("normal", {"layout": "paddle-cpu", "dtype": "f64"}),
        ("randperm", {"layout": "paddle-cpu"}),
        ("dropout", {"layout": "paddle-cpu", "x": "row"}),
        ("dropout", {"x": "full"}),
        ("bernoulli", {"p": "column", "dtype": "u8"}),
        ("bernoulli_packed", {"p": "eightfold"}),
        ("categorical", {"weights": "batched"}),
        ("categorical", {"weights": "row"}),
        ("mul", {"x": "row", "y": "column"}),
    ],
)
def test_pieces_and_slices_equal_the_whole(seedwell, op, arguments):
    shape = (3, 7, 20011)
    shapes = {
        "row": shape[2:], "column": (7, 1), "full": shape, "batched": (3, 7, 5),
        "eightfold": (3, 7, 8 * shape[2]),
    }  # fmt: skip
    text, flags = "", ["--shape", shape, *(SEED if op != "mul" else ())]
    for name, value in arguments.items():
        if value in shapes:
            values = np.random.default_rng(1).random(shapes[value], "f4")
            np.save(seedwell.folder / f"{value}.npy", values)
            text += f"{value} = input('{value}.npy')\n"
        flags += [f"--{name.replace('_', '-')}", f"{value}.npy" if value in shapes else value]
    listed = "".join(f"{name}={value}, " for name, value in arguments.items())
    whole = seedwell.program(f"{text}y = {op}({listed}shape={list(shape)})\noutput y", *SEED)["y"]

    for threads in 1, 3:
        np.testing.assert_array_equal(seedwell.draw(op, *flags, "--threads", threads), whole)
    for start, stop in (1, 2), (20009, 400001), (131071, whole.size), (7, 7):
        part = seedwell.draw(op, *flags, "--slice", f"{start}:{stop}", "--threads", 1)
        np.testing.assert_array_equal(part, whole.ravel()[start:stop])


def test_a_slice_of_an_enormous_draw_is_its_shard(seedwell):
    start = 2**39 + 5
    part = seedwell.draw("normal", "--shape", "2^20,2^20", "--slice", f"{start}:{start + 9}", *SEED)
    text = "y = normal(shape=[1, 9], whole=[1048576, 1048576], start=[524288, 5])\noutput y"
    assert part.tobytes() == seedwell.program(text, *SEED)["y"].tobytes()
    assert "disk has" in seedwell.refuses("draw", "bits", "--shape", "2^54", *SEED, "--out", "x")


@pytest.mark.usefixtures("uninstrumented")
def test_memory_does_not_grow_with_the_draw(seedwell):
    words = "draw", "bits", "--shape", "2^28", *SEED, "--threads", 2
    assert seedwell.peak_bytes(*words, "--out", seedwell.link_to_stdout()) < 2**30 / 16


@pytest.mark.parametrize(
    "words",
    [
        "normal --mean 3 --std 0.01",
        "lognormal --std 3 --dtype f64",
        "lognormal --std 6 --dtype f16",
        "uniform --low=-1e307 --high 1e307 --dtype f64",
        "uniform --high 1e-310 --dtype f64",
        "normal --std 0 --mean 5",
        "randint --low -3 --high 4 --dtype i8",
        "bits --dtype u64",
        "bits --dtype i64",
        "bernoulli --p 1e-4",
        "bernoulli --p 0.9999",
        "bernoulli --p 1",
        "lognormal --mean 92",
    ],
)
def test_the_summary_describes_the_file(seedwell, words):
    words = *words.split(), "--shape", 300001, *SEED
    values = seedwell.draw(*words)
    report = seedwell.json("draw", *words)
    assert seedwell.json("draw", *words, "--threads", 1) == report
    finite = values[np.isfinite(values)]
    exact = int if values.dtype.kind in "biu" else float
    assert [exact(v) for v in report["values"]] == [exact(v) for v in values[:8]]
    assert int(report["count"]) - int(report.get("not_finite", 0)) == finite.size
    assert (exact(report["min"]), exact(report["max"])) == (finite.min(), finite.max())
    wide = finite.astype(np.longdouble)
    assert abs(report["mean"] - wide.mean()) <= 1e-9 * wide.std()
    assert abs(report["std"] - wide.std()) <= 1e-9 * wide.std()
    edges = [row["from"] for row in report["histogram"]]
    counts = np.bincount(np.searchsorted(edges, finite.astype("f8"), "right") - 1)
    assert [int(row["count"]) for row in report["histogram"]] == counts.tolist()
    bars = re.findall(r"^  +\S+  #* +\d+$", seedwell("draw", *words), re.M)
    assert len(bars) == (len(edges) if len(edges) > 1 else 0) <= 20


@pytest.mark.parametrize("name", DTYPES)
def test_arrays_are_read_in_any_order_and_version_and_written_as_numpy_does(seedwell, name):
    rng = np.random.default_rng(2)
    array = (rng.integers(0, 100, (2, 3, 4)) * (1 + 2j if "complex" in name else 1)).astype(
        DTYPES[name]
    )
    saved = io.BytesIO()
    np.save(saved, array)
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for form, version in (array, (1, 0)), (swapped, (2, 0)), (np.asfortranarray(swapped), (3, 0)):
        with open(seedwell.folder / "x.npy", "wb") as file:
            np.lib.format.write_array(file, form, version)
        with seedwell.start(
            "draw", "cast", "--x", "x.npy", "--out", seedwell.link_to_stdout()
        ) as process:
            assert process.stdout.buffer.read() == saved.getvalue()


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,) * 8])
def test_odd_shapes_go_out_and_in(seedwell, shape):
    drawn = seedwell.draw("normal", "--shape", shape, *SEED)
    assert drawn.shape == shape
    np.testing.assert_array_equal(seedwell.draw("mul", "--x", "drawn.npy", "--y", 2), 2 * drawn)


def test_bf16_is_two_byte_void_and_comes_back(seedwell):
    halves = seedwell.draw("normal", "--shape", 99, "--dtype", "bfloat16", *SEED)
    assert halves.dtype == "V2"
    widened = seedwell.draw("cast", "--x", "drawn.npy", "--dtype", "f32")
    np.testing.assert_array_equal(widened.view("u4"), halves.view("u2").astype("u4") << 16)


def test_bad_files_are_refused_with_the_cause(seedwell):
    def saved(save, array):
        file = io.BytesIO()
        save(file, array)
        return file.getvalue()

    good = saved(np.save, np.ones(4))
    for content, cause in [
        (b"", "not a .npy file"),
        (b"1,2,3\n4,5,6\n", "not a .npy file"),
        (saved(np.savez, np.ones(4)), "zip archive"),
        (saved(np.save, np.array(["a"])), "plain numbers"),
        (saved(np.save, np.array([None])), "plain numbers"),
        (saved(np.save, np.zeros(2, "u1,u1")), "plain numbers"),
        (saved(np.save, np.ones((1,) * 9)), "more than 8 axes"),
        (good[:-1], "cut short"),
        (good + good, "one array a file"),
        (good.replace(b"(4,)", b"(-4)"), "damaged"),
        (good.replace(b"(4,), }" + b" " * 14, b"(400000000000000,), }"), "memory"),
    ]:
        (seedwell.folder / "x.npy").write_bytes(content)
        assert re.search(f"x.npy.*{cause}", seedwell.refuses("draw", "cast", "--x", "x.npy"))


def test_a_failure_leaves_the_old_file_and_nothing_else(seedwell):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    old = seedwell.folder / "old.npy"
    old.write_bytes(b"precious")
    old.chmod(0o600)
    (seedwell.folder / "link.npy").symlink_to(old)
    words = "draw", "gamma", "--alpha", 2, *SEED, "--out", "link.npy", "--shape"
    for count in 1300, 100000:
        assert "too large" in seedwell.refuses(*words, count, preexec_fn=fill_the_disk)
    with seedwell.start(*words, "2^28", "--threads", 1) as process:
        time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert old.read_bytes() == b"precious"
    assert {file.name for file in seedwell.folder.iterdir()} == {"old.npy", "link.npy"}
    seedwell(*words, 5)
    assert np.load(old).shape == (5,) and old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "words, cause",
    [
        ("norml --shape 4", "no distribution or op called 'norml'"),
        ("normal", "needs a shape"),
        ("normal --shape 1,000", "--shape must be"),
        ("normal --shape 4,-1", "--shape must be"),
        ("normal --shape 4,,4", "--shape must be"),
        ("normal --shape 0x10", "--shape must be"),
        ("normal --shape 2^64", "--shape must be"),
        ("normal --shape 2^30,2^30", "2^56"),
        ("normal --shape 4 --low 0", "normal takes no --low"),
        ("normal --shape 4 --std 0,5", "write a point"),
        ("normal --shape 4 --std -1", "std"),
        ("normal --shape 4 --dtype i32", "not i32"),
        ("normal --shape 4 --slice 3", "START:STOP"),
        ("normal --shape 4 --slice 3:5", "not within the 4 elements"),
        ("normal --shape 4 --slice 3:2", "not within"),
        ("normal --shape 4 --threads 0", "at least 1"),
        ("normal --shape 4 --device cuda:99", "cuda|CUDA"),
        ("normal --shape 4 --grid-cap 640", "name the layout"),
        ("normal --shape 4 --offset 8", "--offset goes with --seed"),
        ("normal --shape 4 --seed 1", "not both"),
        ("normal --shape 4 --out no/such/folder.npy", "cannot write"),
        ("normal --shape 4 --out .", "cannot write"),
        ("bernoulli --p absent.npy", "cannot read absent.npy"),
        ("dropout_backward --grad x.npy", "forward draw's --key"),
        ("add --x 1 --y 2", "draws nothing"),
    ],
)
def test_mistakes_are_refused_before_the_daemon_is_asked(seedwell, words, cause):
    seedwell.env = {"SEEDWELL_URL": "not-a-url"}
    message = seedwell.refuses("draw", *words.split(), "--generator", "default")
    assert any(part in message for part in cause.split("|")), message


@pytest.mark.parametrize("option", ["dtype", "layout", "grid-cap", "device", "std", "shape"])
def test_a_malformed_value_is_a_usage_error(seedwell, option):
    with seedwell.start("draw", "normal", *SEED, f"--{option}", "nonsense") as process:
        assert process.wait() == 2


def test_there_is_no_fallback_seed(seedwell):
    assert "--generator NAME or --seed S" in seedwell.refuses("draw", "normal", "--shape", 4)
    assert "multiple of 4" in seedwell.refuses("draw", "bits", "--shape", 4, *SEED, "--offset", 2)


@pytest.mark.parametrize(
    "layout", [["native"], ["paddle-cpu"], ["torch-cuda", "--grid-cap", 2]], ids=lambda w: w[0]
)
def test_a_key_gives_the_same_tensor_after_a_kill_and_so_does_its_report(connected, daemon, layout):
    words = "normal", "--shape", "5,999", "--layout", *layout
    granted = *words, "--generator", "default"
    first = connected.json("draw", *granted)
    tensor = connected.draw(*granted, "--key", "init")
    daemon.kill()
    daemon.start()
    report = connected.json("draw", *granted, "--key", "init")
    assert report["offset"] == first["increment"] != "0"
    assert connected.draw(*granted, "--key", "init").tobytes() == tensor.tobytes()
    assert (
        connected.draw(*granted, "--key", "init", "--slice", "9:").tobytes()
        == tensor.ravel()[9:].tobytes()
    )
    replayed = connected.draw(*words, "--seed", report["seed"], "--offset", report["offset"])
    assert replayed.tobytes() == tensor.tobytes() != connected.draw(*granted).tobytes()
