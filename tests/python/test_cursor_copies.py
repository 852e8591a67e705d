"""Cursors and grants that are sent to workers, copied, saved and resumed."""

import copy
import multiprocessing
import pickle

import numpy as np
import pytest
import seedwell
from seedwell import Cursor, ExhaustedError, Grant, InvalidError, ReuseError

pytestmark = pytest.mark.quick


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def first_uniform(source):
    return float(source.uniform(1)[0] if isinstance(source, Cursor) else source.random())


@pytest.mark.parametrize("convert", [lambda child: child, Cursor.numpy])
def test_a_pool_takes_children(cursor, convert):
    def tasks():
        parent = cursor()
        return [convert(c) for c in [parent.child(0), parent.child(9), *cursor(4096).children(2)]]

    with multiprocessing.get_context("fork").Pool(2) as pool:
        sent = tasks()
        drawn = pool.map(first_uniform, sent)
        with pytest.raises(ReuseError, match="resume"):
            pool.map(first_uniform, sent)
    assert drawn == list(map(first_uniform, tasks())) and len(set(drawn)) == 4


def test_a_child_that_was_sent_is_the_workers_in_every_way(cursor):
    child, _ = cursor().children(2)
    arrived = pickled(child)
    for use in child.next, child.address, lambda: child.child(0), lambda: child.split(2):
        with pytest.raises(ReuseError):
            use()
    assert arrived.children(2)[0].offset == child.resume().next().offset == 400


def test_a_copy_of_a_child_does_not_take_its_place(cursor):
    for duplicate in copy.copy, copy.deepcopy:
        child = cursor().child(0)
        with pytest.raises(ReuseError, match="inside the task"):
            duplicate(child).next()
        child.next()


def test_a_forked_child_belongs_to_the_first_process_that_draws(cursor, in_fork):
    child = cursor().child(0)

    def is_refused():
        for use in child.next, lambda: pickled(child).next():
            with pytest.raises(ReuseError):
                use()

    in_fork(lambda: (child.next(), child.next()))
    in_fork(is_refused)
    is_refused()


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_a_copy_knows_that_the_children_were_given(cursor, duplicate):
    parent = cursor()
    parent.children(2)
    with pytest.raises(ReuseError, match="already"):
        duplicate(parent).children(2)


def test_a_blob_keeps_the_cursor_below_its_copies_children(cursor):
    original = cursor()
    pickle.dumps(original)
    original.next(2**39)
    for resumed in Cursor.load(original.save()), cursor().resume_from(original.save()):
        with pytest.raises(ExhaustedError, match="children"):
            resumed.next()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_grant_and_its_copies_open_once(duplicate):
    grant = Grant("g/cpu", 1, 0, 8, 1)
    twin = duplicate(grant)
    grant.cursor()
    with pytest.raises(ReuseError):
        twin.cursor()


def test_resume_from_takes_only_the_cursors_own_blob(cursor):
    earlier = cursor().child(1)
    earlier.next(40)
    blob = earlier.save()
    later = cursor().child(1).resume_from(blob)
    assert later.next().offset == earlier.offset
    with pytest.raises(ReuseError, match="drawn past"):
        later.resume_from(blob)
    for other in cursor().child(2), cursor(), Grant("g/cpu", 43, 400, 2**40, 1).cursor().child(1):
        with pytest.raises(InvalidError, match="another"):
            other.resume_from(blob)
        assert other.mode == "unused"


def test_resume_from_follows_refills(client):
    earlier = client.cursor(key="k", increment=16, refill=True)
    for _ in range(10):
        earlier.next()
    later = client.cursor(key="k", increment=16, refill=True).resume_from(earlier.save())
    assert [later.next().offset for _ in range(9)] == [earlier.next().offset for _ in range(9)]
    with pytest.raises(InvalidError, match="another"):
        client.cursor(key="other", increment=16, refill=True).resume_from(earlier.save())


def test_no_refusal_moves_a_cursor_or_settles_its_mode(cursor):
    c, array = cursor(8), np.ones(8, np.float32)
    for refused in (
        lambda: c.next(12),
        lambda: c.numpy(12),
        lambda: c.bernoulli(2, p=[0.5, 2]),
        lambda: c.categorical(2, weights=[0, 0]),
        lambda: c.dropout(array[1:], out=array[:-1]),
        lambda: c.uniform(out=np.lib.stride_tricks.as_strided(array, (4, 4), (4, 4))),
    ):
        with pytest.raises((InvalidError, ExhaustedError)):
            refused()
        assert (c.offset, c.mode) == (400, "unused")


def test_errors_say_what_to_do(cursor, client):
    generator = client.generator()
    for call, kind, advice in [
        (lambda: generator.set_state(5, 0), TypeError, "a State"),
        (lambda: generator.register_state(5), TypeError, "a State"),
        (lambda: seedwell.Engine(5, 9), TypeError, "words, position"),
        (lambda: cursor().at(0), InvalidError, r"address\(\)"),
        (lambda: cursor().normal(3, loc=1), TypeError, "mean, std"),
    ]:
        with pytest.raises(kind, match=advice):
            call()
    assert cursor().child(np.int16(3)).offset == cursor().child(3).offset
    assert cursor().address().at(0).numpy().random() == cursor().numpy().random()
