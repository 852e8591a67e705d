"""A saved cursor gives the same children in C and in Python, and old blobs keep their numbers."""

import ctypes
import hashlib
import pickle
from ctypes import byref, c_char, c_size_t, c_uint8, c_uint64, c_void_p

import pytest
from seedwell import CorruptError, Cursor, InvalidError, ReuseError, UnsupportedError

pytestmark = pytest.mark.quick

PARTS = 131073
FIRST_IMPLICIT = 65537

# What release 0.1.0 saved for the `cursor` fixture: in Python after child(0), and in C after a
# split into 131,073 parts. The two are the same bytes.
AMBIGUOUS = bytes.fromhex(
    "53574355018780202a900390838080802001808080808020000005672f6370750000"
    "3db07830e7bc6d3530f959d39d90ee4f"
)


class Blob(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("bytes", c_uint8 * 512))


@pytest.fixture
def c(build):
    """The shared library's calls, from one saved cursor to the next."""
    library = ctypes.CDLL(build / "libseedwell.so")
    message = (c_char * 4096)()

    class C:
        @staticmethod
        def run(blob: bytes, split: int = 0, child: int | None = None) -> tuple[bytes, ...]:
            """Resumes, splits and takes a child. Gives the cursor and then the child, saved."""
            cursors = [c_void_p()]
            size = c_size_t(len(blob))
            assert not library.sw_cursor_resume(blob, size, None, None, byref(cursors[0]), message)
            if split:
                assert not library.sw_cursor_split(cursors[0], c_uint64(split), message)
            if child is not None:
                cursors.append(c_void_p())
                index = c_uint64(child)
                assert not library.sw_cursor_child(cursors[0], index, byref(cursors[1]), message)
            saved = []
            for cursor in cursors:
                out = Blob()
                assert not library.sw_cursor_save(cursor, byref(out), message)
                library.sw_cursor_free(cursor)
                saved.append(bytes(out.bytes[: out.size]))
            return tuple(saved)

        @classmethod
        def child(cls, blob: bytes, index: int) -> tuple[int, int]:
            return extent(Cursor.load(cls.run(blob, child=index)[1]))

    return C


def extent(cursor: Cursor) -> tuple[int, int]:
    return cursor.offset, cursor.end


def python_child(blob: bytes, index: int) -> tuple[int, int]:
    return extent(Cursor.load(blob).child(index))


def part(index: int, parts: int) -> tuple[int, int]:
    size = 2**38 // parts * 4
    return 400 + index * size, 400 + (index + 1) * size


def with_version(blob: bytes, version: int) -> bytes:
    checked = blob[:4] + bytes([version]) + blob[5:-16]
    return checked + hashlib.sha256(checked).digest()[:16]


@pytest.mark.parametrize("index", [0, 7, 65535])
def test_the_implicit_split_is_the_same_whoever_makes_it(c, cursor, index):
    in_python = cursor()
    unused = in_python.save()
    in_python.child(1)
    assert c.run(unused, child=2)[0] == in_python.save()
    for blob in unused, in_python.save():
        assert c.child(blob, index) == part(FIRST_IMPLICIT + index, PARTS)
        assert python_child(blob, index) == part(FIRST_IMPLICIT + index, PARTS)


@pytest.mark.parametrize("count", [1, 3, 65536, PARTS - 1, PARTS, PARTS + 1])
def test_an_explicit_split_is_the_same_whoever_loads_it(c, cursor, count):
    from_c = c.run(cursor().save(), split=count)[0]
    from_python = cursor().split(count).save()
    for blob, parts in (from_c, count), (from_python, count + (count == PARTS)):
        assert Cursor.load(blob).split(count).save() == blob
        assert blob[4] == (2 if parts == PARTS else 1)
        for index in 0, count - 1:
            assert c.child(blob, index) == python_child(blob, index) == part(index, parts)


def test_an_ambiguous_version_1_blob_keeps_each_languages_numbers(c):
    assert c.child(AMBIGUOUS, 7) == part(7, PARTS)
    assert c.child(AMBIGUOUS, PARTS - 1) == part(PARTS - 1, PARTS)
    assert python_child(AMBIGUOUS, 7) == part(FIRST_IMPLICIT + 7, PARTS)
    with pytest.raises(InvalidError, match="no child 65536"):
        python_child(AMBIGUOUS, 65536)


def test_saving_an_ambiguous_blob_again_settles_its_meaning(c):
    from_c, from_python = c.run(AMBIGUOUS, split=PARTS)[0], Cursor.load(AMBIGUOUS).save()
    for blob, index in (from_c, 7), (from_python, FIRST_IMPLICIT + 7):
        assert c.child(blob, 7) == python_child(blob, 7) == part(index, PARTS)


def test_pickles_of_the_first_release_keep_their_children_and_their_limit(cursor):
    split, unused = pickle.loads(bytes.fromhex("""
        8004959f000000000000008c0f7365656477656c6c2e637572736f72948c095f756e7069636b6c6594939443
        3253574355018780202a900390838080802001808080808020000005672f63707500003db07830e7bc6d3530
        f959d39d90ee4f944b0086945294680243305357435501002a90039083808080200180808080802000000567
        2f6370750000567fdff9b2e642d09ffb957d68471200948a069001000080008694529486942e
    """))  # fmt: skip
    assert extent(split.child(7)) == part(FIRST_IMPLICIT + 7, PARTS)
    assert unused.__reduce__() == cursor().__reduce__()
    assert unused.__reduce__()[1][1] == 400 + 2**39
    with pytest.raises(ReuseError, match="pickled before it was split"):
        unused.resume().split(2)


def test_a_blob_is_refused_under_a_version_that_could_not_have_written_it(cursor):
    implicit = Cursor.load(AMBIGUOUS).save()
    with pytest.raises(CorruptError, match="does not describe"):
        Cursor.load(with_version(implicit, 1))
    with pytest.raises(UnsupportedError, match="version 3"):
        Cursor.load(with_version(implicit, 3))
