"""Every spelling of a plain dtype that NumPy reads in a .npy header."""

import struct
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.quick


def cast(build, header, data):
    with open("x.npy", "wb") as file:
        file.write(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data)
    command = [
        build / "seedwell",
        *["draw", "cast", "--x", "x.npy", "--dtype", "complex128", "--out", "y.npy"],
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stderr if done.returncode else np.load("y.npy").tolist()


def header(descr):
    return f"{{'descr': '{descr}', 'fortran_order': False, 'shape': (2,)}}\n"


def test_it_reads_what_numpy_reads(build):
    names = {name for name in np.sctypeDict if isinstance(name, str)} | set(np.typecodes["All"])
    names.discard("a")  # deprecated
    plain = [n for n in names if np.dtype(n).kind in "biufc" and np.dtype(n).char not in "gG"]
    assert {"?", "float64", "double", "l"} <= set(plain)
    for name in [*plain, "f8", "u2", "b1", ">d", ">i2", "=f4", "|?"]:
        values = np.array([0, 77], name)
        assert cast(build, header(name), values.tobytes()) == values.tolist(), name


def test_it_reads_bfloat16_by_name_and_the_strings_of_python_2(build):
    assert cast(build, header("bfloat16"), b"\x80\x3f\x00\x40") == [1, 2]
    old = "{u'descr': u'<i2', u'fortran_order': False, u'shape': (2L,)}\n"
    assert cast(build, old, struct.pack("<2h", 1, 2)) == [1, 2]


@pytest.mark.parametrize("descr", ["", "<", "O", "<U4", "f16", "f32", "d float64", "x" * 99])
def test_it_refuses_the_rest(build, descr):
    assert "unknown dtype" in cast(build, header(descr), bytes(64))
