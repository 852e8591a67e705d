"""publish.py on made-up results.

It runs as a command, because this folder on the import path would hide a missing `torch`."""

import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.quick

SVG = "{http://www.w3.org/2000/svg}"
ODD_PEERS = {"randompack": 0.5, "oneMKL ARS5": 0.25, "oneMKL SFMT": 0.999}


def row(case, peer, ratio, **figures):
    return {"case": case, "peer": peer, "ratio": ratio, **figures}


def kernel(case, family, peers):
    return row(case, "NumPy", 99, family=family, libraries={"Seedwell": 1.0, **peers})


def served(case, rate, ratio):
    return row(case, "Redis", ratio, runs=[{"rate": rate}, {"rate": rate / ratio}])


RESULTS = {
    "kernels": [
        kernel("a, 2^16, 1t", "random", {"NumPy": 4, "PyTorch": 3, "oneMKL Philox": 2} | ODD_PEERS),
        kernel("b, 2^16, 1t", "random", {"NumPy": 16, "PyTorch": 8}),
        kernel("c, 2^16, 1t", "tensor", {"NumPy": 0.8}),
        kernel("a, 2^16, 2t", "random", {"NumPy": 0.1}),
        kernel("a, 2^16, 1t, AVX2", "random", {"NumPy": 0.1}),
    ],
    "numpy": [row("x, 2^16", "NumPy", 2), row("y, 2^16", "NumPy", 18), row("x, 1 value", "", 0.1)],
    "torch": [
        row("building distilgpt2", "PyTorch", 5),
        row("a step of distilgpt2, 2 x 128", "PyTorch", 1.1),
    ],
    "rng": [row("normal", "std::<twister>", 7)],
    "service": [
        served("keyed grants, 64 connections", 51_234, 1.5),
        served("lists of 64 keys, 16 connections", 1_260_000, 12),
    ],
}


def page(*names):
    blocks = (f"<!-- figures: {name} -->\nstale\n<!-- end -->\n" for name in names)
    return "Before.\n" + "Between.\n".join(blocks) + "After.\n"


@pytest.fixture
def publish(root, tmp_path):
    for suite, rows in RESULTS.items():
        (tmp_path / f"{suite}.json").write_text(json.dumps(rows))
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text(page("headline"))
    (tmp_path / "docs/performance.md").write_text(page("peers", "behind"))
    command = [sys.executable, root / "tests/bench/publish.py", "--cpu", "Abacus"]
    command += ["--results", tmp_path, "--root", tmp_path]
    return lambda: subprocess.run(command, capture_output=True, text=True)


def test_a_mean_covers_only_the_fills_that_its_peers_have(publish, tmp_path):
    assert publish().returncode == 0
    text = (tmp_path / "docs/performance.md").read_text()
    for line in [
        "| NumPy | 2 | 8.0 | 0 |",
        "| oneMKL Philox | 1 | 2.0 | 0 |",
        "| oneMKL SFMT | 1 | 0.99 | 1 |",
        "| The fastest of NumPy, PyTorch and oneMKL Philox | 2 | 4.0 | 0 |",
        "| The fastest of all six | 2 | 1.4 | 1 |",
        "- NumPy leads on `c` (0.80).",
        "- oneMKL ARS5 leads on `a` (0.25).",
    ]:
        assert line in text.splitlines()
    readme = (tmp_path / "README.md").read_text()
    assert "slower on none of them" in readme
    assert re.findall(r"\d[\d.,]*\d|\b\d\b", readme) == [
        "2",
        "4.0",
        "1.4",
        "1",
        "51,000",
        "1,300,000",
    ]


def test_only_the_marked_parts_change_and_a_second_run_changes_nothing(publish, tmp_path):
    path = tmp_path / "docs/performance.md"
    assert publish().returncode == 0
    first = path.read_text()
    assert re.sub(r"-->\n\n.*?\n\n<!--", "-->\nstale\n<!--", first, flags=re.S) == page(
        "peers", "behind"
    )
    assert publish().returncode == 0
    assert path.read_text() == first


def test_the_chart_names_each_peer_and_its_bars_are_in_proportion(publish, tmp_path):
    assert publish().returncode == 0
    chart = ElementTree.parse(tmp_path / "docs/speed.svg").getroot()
    widths = [float(bar.get("width")) for bar in chart.iter(f"{SVG}rect") if bar.get("x")]
    ratios = [8, 24**0.5, 2, 0.5, 0.25, 0.999, 6, 5, 1.1, 7, 1.5, 12]
    assert widths == pytest.approx([ratio * widths[0] / 8 for ratio in ratios], abs=0.1)
    words = "".join(chart.itertext())
    for name in *ODD_PEERS, "oneMKL Philox", "NumPy", "PyTorch", "Redis", "<twister>", "Abacus":
        assert name in words


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (page("peers", "torch"), "./dev bench torch"),
        (page("peers", "layouts"), "./dev bench layouts"),
        (page("peers", "pears"), "names no table"),
        (page("peers", "behind").replace("<!-- end -->", "", 1), "has no end"),
        (page("peers").replace("<!-- end -->", ""), "has no end"),
    ],
    ids=["row", "suite", "name", "first end", "last end"],
)
def test_nothing_is_written_if_anything_is_missing(publish, tmp_path, text, complaint):
    (tmp_path / "docs/performance.md").write_text(text)
    done = publish()
    assert done.returncode == 1 and complaint in done.stderr
    assert (tmp_path / "README.md").read_text() == page("headline")
    assert (tmp_path / "docs/performance.md").read_text() == text
    assert not (tmp_path / "docs/speed.svg").exists()


def test_the_marks_of_the_real_pages_are_in_order(root, publish, tmp_path):
    for name in "README.md", "docs/performance.md":
        shutil.copy(root / name, tmp_path / name)
    (tmp_path / "kernels.json").unlink()
    assert "./dev bench kernels" in publish().stderr
