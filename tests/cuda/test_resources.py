"""Caps the registers and the stack of each kernel, as the build's own objects record them."""

import re
import struct

import pytest

# Each step up in registers leaves a multiprocessor room for fewer blocks of 256 threads.
# The first pattern that matches a kernel's name applies.
MOST_REGISTERS = {
    r"dense_(bits|uniform_|normal_f32|bernoulli\d|randint)": 48,
    r"dense_|grid_(uniform|normal|bernoulli|randint)": 64,
    r"": 128,
}

# A shuffle of at most 256 items indexes an array of them. Any other stack is a spill, or an array
# that was meant to stay in registers.
MOST_STACK_BYTES = {"draw_shuffle_i32": 512, "draw_shuffle_i64": 512}

FATBIN_MAGIC, MACHINE_CODE = 0xBA55ED50, 2
SIZED_ATTRIBUTE, STACK_BYTES, REGISTERS = 4, 0x12, 0x2F


def string_at(table, start):
    return table[start : table.index(b"\0", start)].decode()


def sections(elf):
    start, size, count, names = struct.unpack_from("<Q10xHHH", elf, 0x28)
    headers = [struct.unpack_from("<I20xQQ", elf, start + k * size) for k in range(count)]
    return {
        string_at(elf, headers[names][1] + name): elf[at : at + length]
        for name, at, length in headers
    }


def cubins(fatbin):
    """The architecture and the ELF file of each piece of machine code."""
    magic, at, size = struct.unpack_from("<I2xHQ", fatbin)
    assert magic == FATBIN_MAGIC
    end = at + size
    while at < end:
        kind, header_bytes, size, architecture = struct.unpack_from("<H2xIQ12xI", fatbin, at)
        at += header_bytes
        if kind == MACHINE_CODE:
            yield architecture, fatbin[at : at + size]
        at += size


def attributes(cubin, wanted):
    """Each kernel's value of one attribute."""
    parts = sections(cubin)
    info, at = parts[".nv.info"], 0
    while at < len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, at)
        if attribute == wanted:
            symbol, value = struct.unpack_from("<II", info, at + 4)
            (name,) = struct.unpack_from("<I", parts[".symtab"], 24 * symbol)
            if kernel := re.search(r"_Z\d+(\w+?)_entry", string_at(parts[".strtab"], name)):
                yield kernel[1], value
        at += 4 + (size if form == SIZED_ATTRIBUTE else 0)


@pytest.fixture(scope="module")
def machine_code(build, root):
    objects = [
        build / "kernels/CMakeFiles/sw_kernels.dir" / f"{source.relative_to(root / 'kernels')}.o"
        for source in (root / "kernels").rglob("*.cu")
    ]
    if "-x cu" not in (build / "compile_commands.json").read_text():
        pytest.skip("this build has no CUDA")
    found = [each for path in objects for each in cubins(sections(path.read_bytes())[".nv_fatbin"])]
    if not found:
        pytest.skip("this build has only PTX, and no machine code")
    if not all(cubin.startswith(b"\x7fELF") for _, cubin in found):
        pytest.skip("this build's machine code is compressed")
    return found


def usage(machine_code, attribute):
    found = {
        (kernel, architecture): value
        for architecture, cubin in machine_code
        for kernel, value in attributes(cubin, attribute)
    }
    assert {"dense_normal_f32", "draw_gamma_f64", "grid_blocks"} <= {kernel for kernel, _ in found}
    return found


def test_no_kernel_takes_more_registers_than_its_cap(machine_code):
    over = {}
    for (kernel, architecture), registers in usage(machine_code, REGISTERS).items():
        cap = next(cap for pattern, cap in MOST_REGISTERS.items() if re.match(pattern, kernel))
        if not 0 < registers <= cap:
            over[kernel, architecture] = registers
    assert over == {}


def test_only_the_small_shuffles_have_a_stack(machine_code):
    stacks = {key: size for key, size in usage(machine_code, STACK_BYTES).items() if size}
    assert {kernel for kernel, _ in stacks} == set(MOST_STACK_BYTES), stacks
    assert {key: size for key, size in stacks.items() if size > MOST_STACK_BYTES[key[0]]} == {}
