"""Bundles, records and digests, written again from the docs, to read them and to forge them."""

import base64
import ctypes
import ctypes.util
import hashlib
import io
import json
import re

from paths import ROOT

MAGIC = b"seedwell-bundle 2\n"
RECORD, PROOF = 0, 0xFF
HEADER = (ROOT / "generator/model/record.h").read_text()
FIELDS = re.findall(r"X\((\w+), ([A-Z]+)\)", HEADER)

XXH3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits_withSeed
XXH3.argtypes, XXH3.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64


def xxh3(data, seed=0):
    return XXH3(data, len(data), seed)


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def take_varint(file):
    (byte,) = file.read(1)
    return byte if byte < 128 else byte & 127 | take_varint(file) << 7


def block(contents):
    return varint(len(contents)) + contents


def frame(contents):
    return block(contents) + (xxh3(contents) % 2**32).to_bytes(4, "little")


def read(path):
    """Each frame's contents."""
    data = path.read_bytes()
    file, frames = io.BytesIO(data), []
    assert file.read(len(MAGIC)) == MAGIC
    while file.tell() < len(data):
        frames.append(file.read(take_varint(file)))
        assert file.read(4) == frame(frames[-1])[-4:]
    return frames


def join(frames):
    return MAGIC + b"".join(map(frame, frames))


def decode(item):
    file = io.BytesIO(item[1:])
    record, present = {"head": file.read(3)}, take_varint(file)
    for bit, (name, kind) in enumerate(FIELDS):
        if present >> bit & 1:
            number = take_varint(file)
            record[name] = (
                number if kind in ("WIDE", "SMALL", "TIME", "FLAG") else file.read(number)
            )
    return record


def encode(record):
    present = [(bit, record[name]) for bit, (name, _) in enumerate(FIELDS) if name in record]
    values = (varint(v) if isinstance(v, int) else block(v) for _, v in present)
    return b"\0" + record["head"] + varint(sum(1 << bit for bit, _ in present)) + b"".join(values)


def receipt_key(receipt):
    """The checksum of a generator's receipt, as a receipt file holds it."""
    fields = {
        name: receipt[name].encode() + b"\0" if kind == "TEXT" else int(receipt[name])
        for name, kind in FIELDS
        if name in receipt and name != "key"
    }
    version, kind, subject = 1, 16, 1
    item = encode({**fields, "head": bytes([version, kind, subject])})
    return hashlib.sha256(item[1:]).hexdigest()[:32]


def leaf(item):
    """A record's tag is the prefix of a leaf, too."""
    return hashlib.sha256(item).digest()


def root(hashes):
    if len(hashes) == 1:
        return hashes[0]
    split = 1 << (len(hashes) - 1).bit_length() - 1
    return hashlib.sha256(b"\1" + root(hashes[:split]) + root(hashes[split:])).digest()


def forge(path, change):
    """Rewrites a small bundle of a whole ledger as a faulty daemon would have, but unsigned."""
    note, earlier, *items = read(path)
    records = [decode(item) for item in items]
    change(records)
    items = [encode(record) for record in records]
    lines = note.split(b"\n")
    lines[2] = base64.b64encode(root([leaf(item) for item in items]))
    path.write_bytes(join([b"\n".join(lines), earlier, *items]))


def chunk_sums(data):
    size = 4096
    while 64 * size < len(data):
        size *= 2
    sums = [0] * -(-len(data) // size)
    for at in range(0, len(data), 16):
        n = at // 16 + 1
        a = int.from_bytes(data[at : at + 8], "little") ^ n * 0x9E3779B97F4A7C15 % 2**64
        b = int.from_bytes(data[at + 8 : at + 16], "little") ^ n * 0xC2B2AE3D27D4EB4F % 2**64
        sums[at // size] += a * b % 2**64 ^ a * b >> 64
    return "".join(f"{each % 2**64:016x}" for each in sums)


def digest(chunks):
    return "mum64:" + hashlib.sha256(bytes.fromhex(chunks)).hexdigest()[:16]


def with_bad_chunk(receipt, chunk):
    """The body of the receipt that a machine with a fault in that chunk would have sent."""
    sums = bytearray.fromhex(receipt["detail"]["chunks"])
    sums[8 * chunk] ^= 1
    body = {name: receipt[name] for name in ("grant", "seed", "offset", "increment", "address")}
    detail = json.dumps({**receipt["detail"], "chunks": sums.hex()})
    return {**body, "digest": digest(sums.hex()), "detail": detail}
