"""sw_rng against an implementation of its page in NumPy, under the flags that users choose."""

import hashlib
import os
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ..conformance.reference import floats
from ..conformance.reference.stream import Stream

pytestmark = pytest.mark.quick

ROUNDS = 1000

# Released values and states never change.
DIGESTS = {
    (0, 0): "a7d589131db223606d3a8df9f6a635969b2c10b5451023f3314bd44a13c2ee79",
    (42, 4): "9c5b555d0eb12a1afab9c93a5205941c15a965a09f1f7294dfc2a69df1707bcc",
    (2**64 - 1, 2**64 - 4): "4137cc244a7937737ef66fbe9f2b0bec7a7f8bcfaa6267ceeac6b9dce4ebaf7b",
}


def reference(seed, offset):
    """What values.c writes."""

    def sequence(kind, count):
        indices = np.arange(count, dtype=np.uint64) + (kind << 54)
        return Stream(seed, offset, indices, 2**56, indices.shape)

    def mix(key, low, high):
        block = Stream(key, 4 * low, None, 0, ()).blocks(np.array([high], np.uint64))
        return int(block.view("<u8")[0, 0])

    def below(bound):
        products = (word * bound for word in words)
        return next(p >> 64 for p in products if p % 2**64 >= 2**64 % bound)

    supply = sequence(0, 6 * ROUNDS)
    words = iter(supply.fields(supply.indices, 8).view("<u8").ravel().tolist())
    normals = floats.normal(sequence(1, ROUNDS), "f64", 0, 1)
    exponentials = floats.exponential(sequence(2, ROUNDS), "f64", 1)
    out = b""
    for i in range(ROUNDS):
        out += struct.pack("<ddQ", normals[i], (next(words) >> 11) * 2.0**-53, below(i + 1))
        out += struct.pack("<dQQ", exponentials[i], below(2**63 + i), next(words))
    used = 6 * ROUNDS - len(list(words))
    checksum = mix(mix(seed, offset, used), ROUNDS, ROUNDS)
    return out + struct.pack("<6Q", seed, offset, used, ROUNDS, ROUNDS, checksum)


@pytest.mark.parametrize("source", DIGESTS)
def test_the_reference_gives_the_frozen_digests(source):
    assert hashlib.sha256(reference(*source)).hexdigest() == DIGESTS[source]


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -std=c99 -pedantic -Wconversion -O0",
        "gcc -O3 -march=native -ffast-math",
        "g++ -std=c++11 -pedantic -O2 -funsafe-math-optimizations -fsingle-precision-constant",
        "clang -O3 -march=native -ffast-math",
    ],
)
def test_no_flag_or_instruction_set_changes_a_value(
    root, build, uninstrumented, tmp_path, compiler
):
    if not shutil.which(compiler.split()[0]):
        pytest.skip("that compiler is not installed")
    program, source = tmp_path / "values", Path(__file__).with_name("values.c")
    includes = [f"-I{root / top / 'include'}" for top in ("generator", "kernels")]
    library = [build / "libseedwell_kernels.so", f"-Wl,-rpath,{build}"]
    command = [*compiler.split(), "-Wall", "-Wextra", "-Werror", *includes, source, *library]
    subprocess.run([*command, "-o", program], check=True)
    for env in os.environ, {"SEEDWELL_ISA": "scalar"}:
        for source, digest in DIGESTS.items():
            out = subprocess.check_output([program, *map(str, source)], env=env)
            assert hashlib.sha256(out).hexdigest() == digest
    assert subprocess.run([program, "0", "0"], env={"SEEDWELL_ISA": "mmx"}).returncode == 1
