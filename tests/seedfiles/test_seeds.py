"""Seeds in documents, arrays, scripts and logs, and what is said about where they came from."""

import io
import json
import random

import numpy as np
import pytest
from command_line import Cli

pytestmark = [pytest.mark.quick, pytest.mark.asan]

A, B, C = 4711, 2**53 + 1, 2**64 - 1


@pytest.fixture
def read(build, tmp_path):
    """Every seed of the file and the sentence about them; with `fails`, the message."""
    cli = Cli(build, tmp_path)

    def read(content, columns=None, file="old", fails=False):
        (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        words = ["check", file, "--modulus", 1, "--json", *(["--column", columns] * bool(columns))]
        done = cli.run(*words, code=1)
        answer = json.loads(done.stdout)
        assert ("error" in answer) == fails, answer
        if fails:
            return answer["detail"]
        # With a modulus of 1, each seed clashes with the first.
        repeats = answer["repeats"]
        assert f"seedwell: {answer['source']}\n" in done.stderr
        seeds = [int(repeats[0]["earlier_seed"]), *(int(repeat["seed"]) for repeat in repeats)]
        return seeds, answer["source"]

    return read


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def short(value):
    return repr(value)[:40]


@pytest.mark.parametrize(
    ("content", "source"),
    [
        (f"{A}\n{B}\n{C}", "its only column"),
        (f"seed_index,RNG seed\n0,{A}\n1,{B}\n2,{C}", "the column 'RNG seed', from line 2 on"),
        (f"run,seed_hex,loss\n7,{A},0.5\n8,{B},1\n9,{C},1", "the column 'seed_hex'"),
        (f"seed={A}\nseed=None n=3\nseed={B}\nseed={C}\n", "the key 'seed'"),
        (f",0\n0,{A}\n1,{B}\n2,{C}", "the column '0'"),
        (f"run seed  # of 2019, all\n1 {A}\n2 {B}\n3 {C}", "the column 'seed'"),
        (json.dumps([A, B, C]), "every list in JSON"),
        (json.dumps({"version": 2, "seeds": [A, str(B), C]}), "'seeds' in JSON, and not from 'ver"),
        (json.dumps({"train": [A, B, C]}, indent="\t").encode("utf-16"), "the key 'train'"),
        (json.dumps({"seeds": {"a": [A, B], "b": C}}), "the keys 'seeds.a', 'seeds.b'"),
        (json.dumps({"seeds": [{"run": i, "seed": s} for i, s in enumerate([A, B, C])]}), "s.seed"),
        (json.dumps({"a": {"seed": A}, "b": {"seed": B}, "c": {"seed": C}}), "'a.seed', 'b.seed'"),
        (json.dumps({"seed": dict(enumerate([A, B, C])), "n": {0: 1}}), "the key 'seed' in JSON"),
        (json.dumps([[A], [B, C]]), "every list"),
        ("".join(f'{{"seed_index": 0, "seed": {s}, "x": "😀"}}\r\n' for s in (A, B, C)), "'seed'"),
        ("".join(f'{{"loss": NaN, "seed": {s}}}\n' for s in (A, B, C)), "the key 'seed'"),
        (repr([{"seed": s, "ok": True} for s in (A, B, C)]), "the key 'seed' in YAML"),
        (f"\ufeff# old\nlr: 0.1\nseeds:\n  - {A}\n  - 0x{B:x}  # again\n  - '{C}'\n", "in YAML"),
        (f"---\nseed: {A}\n---\nseed: {B}\n---\nseed: {C}\n", "the key 'seed' in YAML"),
        (f"- {A}\n- {B}\n- {C}\n", "every list in YAML"),
        (f"Seeds:\n  {A}\n  {B}\n  {C}\n", "from line 2 on"),
        (f"Seeds: {A}, {B}, {C}\n", "the key 'Seeds'"),
        (f"Seed 1: {A}\nSeed 2: {B}\nSeed 3: {C}\n", "'Seed 1', 'Seed 2'"),
        (f"# one\n[{A}, {B}]\n\n# two\n[{C}]\n", "every list in its text"),
        (f"First batch\n[{A} {B}\n {C}]\n", "every list"),
        (f"array([{A}, {B},\n  {C}], dtype=uint64)", "every list"),
        (
            f"N = 3\nTRAIN_SEEDS = [\n  {A},  # one\n  {B},\n]\nTEST_SEEDS = ({C},)\n",
            "'TEST_SEEDS'",
        ),
        (f"seeds <- c({A}L, {B}, {C})", "the key 'seeds'"),
        (f"seed={A}\nseed={B}\nseed={C}\n", "the key 'seed' in its text"),
        (f"> x\n [1]  {A} {B}\n [3] {C}\n", "R's output"),
        (f"INFO: Seed set to {A}\nINFO: seed = {B}\nWARN: using seed {C}.\n", "'Seed', 'seed'"),
        (
            "".join(f"2024-01-31 12:00:01,250 seed={s} lr=0.1\nstep 5\n" for s in (A, B, C)),
            "'seed'",
        ),
        ("".join(f"[12:00:01] sim --seed {s} -n 4\n" for s in (A, B, C)), "the key 'seed'"),
        (npy(np.array([A, B, C], ">u8")), "an array of u64"),
        (npy(np.array([[A, B, -1]], "i8")), "an array of i64"),
    ],
    ids=short,
)
def test_each_layout_gives_exact_seeds_and_says_where_from(read, content, source):
    seeds, said = read(content)
    assert seeds == [A, B, C]
    assert said.startswith("old: read 3 seeds from ") and source in said


@pytest.mark.parametrize(
    ("content", "columns", "source"),
    [
        ("b,run,a\n6,0,5\n8,1,7\n", "a,b", "the columns 'a', 'b'"),
        ("0 5 6\n1 7 8\n", "2,3", "the columns '2', '3'"),
        (",0,1\n0,5,6\n1,7,8\n", "2,3", "from line 2 on"),
        (",0,1\n0,5,6\n1,7,8\n", "all", "every column"),
        ("0\n5\n6\n7\n8\n", "0", "the column '0'"),
        ('{"i": 0, "a": 5, "b": 6}\n{"i": 1, "a": 7, "b": 8}', "a,b", "'a', 'b' in JSON, and not"),
        ('{"a": [5, 6], "x": 0.5, "b": {"c": [7, 8]}}', "all", "the keys 'a', 'b.c'"),
        ("a: {x: 5, y: 6}\nb: {x: 7, y: 9}\nc: 8\n", "a,b.x,c", "not from 'b.y'"),
        ("[[0, 5, 6], [1, 7, 8]]", "2,3", "the columns '2', '3' of every list"),
        ("a: 5\nb: 6\nc: 7\nd: 8\n", "2", "the column '2'"),
        (
            "fit(random_state=5)\nrandom_state 6\nn=3 random_state=7 random_state=8",
            "random_state",
            "",
        ),
        (npy(np.asfortranarray([[0.0, 5, 6], [1, 7, 8]])), "2,3", "'2', '3' of an array of f64"),
    ],
    ids=short,
)
def test_several_columns_or_keys_are_read_together(read, content, columns, source):
    seeds, said = read(content, columns)
    assert seeds == [5, 6, 7, 8] and source in said


def test_the_name_of_a_file_can_say_that_its_lists_are_seeds(read):
    lists = '{"map1": [2, 3], "map2": [5, 7]}'
    assert read(lists, file="seeds.json")[0] == [2, 3, 5, 7]
    assert "no key says 'seed'" in read(lists, file="scores.json", fails=True)
    assert "--column all" in read("init: 5\nmore_seeds: [6, 7]", file="seeds.yaml", fails=True)


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("seed_index,random_state\n0,55\n1,66\n", None, "number seeds: choose from 'seed_index', "),
        ("SeedIndex,x\n0,55\n1,66\n", None, "except to count or number seeds"),
        ("seed no.,x\n1,0.5\n2,0.6\n", None, "'seed no.' seems to number the rows"),
        ("seed_index\n0\n1\n", None, "seems to number the rows"),
        ("seed,random_state\n0,55\n1,66\n", None, "'seed', 'random_state': choose one or more"),
        ("seed,model_seed\n1,\n2,66\n", None, "'seed', 'model_seed'"),
        ("seed_position,x\n0,55\n0,66\n", None, "'seed_position', 'x': choose one or more"),
        ('[{"seed_offset": 7, "x": 55}]', None, "more than one key"),
        ("seed=1\nSeeding with seed number 3\n", None, "line 2 speaks of a seed"),
        ("Master seed: 42\n1\n2\n", None, "line 2 has numbers with no key"),
        ("a,a\n1,2\n", "a", "the same heading twice"),
        ("a,b\n1,2\n", "a,c", "no column of numbers has the headings 'a', 'c'"),
        (",7\n0,55\n1,66\n", None, "line 2 has cells in other columns than line 1"),
        ("run seed (old, all)\n1 55\n2 66\n", None, "4 headings, but line 2 has 2"),
        ("run id seed\n1 55\n2 66\n", None, "3 headings"),
        ('{"seeds": [1, 2]}', "2", "no numbered columns"),
        ('{"seeds": [1, 2]}', "seed", "no key 'seed'. Whole numbers stand under 'seeds'"),
        ('{"seed_index": [0, 1], "value": [55, 66]}', None, "except to count or number seeds"),
        ('{"seed_index": 0, "random_state": 55}', None, "'seed_index', 'random_state'"),
        ('[{"seed_no": 0, "run": 5}, {"seed_no": 1, "run": 6}]', None, "seems to number the rows"),
        ('[{"a_seed": 1, "b_seed": 2}, {"a_seed": 3, "b_seed": 4}]', None, "more than one key"),
        ('{"seeds": {"start": 1, "count": 9}}', None, "more than one key"),
        ('{"seeds": [{"T": 3, "x": 55}, {"T": 4, "x": 66}]}', None, "more than one key"),
        ('{"epochs": 10}', None, "no key says 'seed'"),
        ('{"a": "b"}', None, "found no seeds"),
        ("[[3, 55], [9, 66]]", None, "could be the rows of a table"),
        ("[0, 55]\n[1, 66]", None, "could be the rows of a table"),
        (f'{{"seeds": [1,\n{2**64}]}}', None, "line 2: '18446744073709551616' does not fit"),
        ('{"seed": 1.2345678901234567e+19}', None, "dropped digits"),
        ('{"seed": 1}\n{"seed": 2}\n{"seed": 3', None, "line 3 is not valid JSON"),
        ('[{"seed": 1},\n{"seed": 2', None, "is not valid JSON"),
        ("[1, 2,\n3", None, "line 2 is not valid JSON"),
        ("seeds:\n  - 1\n - 2\n", None, "line 3 is not valid YAML"),
        ("seeds: [1, 017]", None, "take 017 as octal"),
        ("base: &b 5\nseed: *b\n", None, "write out the alias *b"),
        ("[1] 5 6\n[4] 7", None, "starts at element 4, but 2 came before"),
        ("[1 2 3 ... 8 9]", None, "'...' is not a whole number"),
        ("train = [1, 2]\ntest = [3, 4]", None, "stand under 'train', 'test'"),
        ("SEEDS = [1, 2\n", None, "never closed"),
        ("seed = 1\nSEEDS = range(10)", None, "line 2 gives a seed that is not a number"),
        ("seed = 42 + rank", None, "computes its seeds"),
        ("Seed 1 is 55\nSeed 2 is 66\n", None, "several numbers that could be the seed"),
        ("seed=1\nseed=2\n3\n", None, "line 3 has numbers with no key"),
        (npy(np.arange(6).reshape(3, 2)), None, "3 rows of 2: choose with --column"),
        (npy(np.arange(6).reshape(3, 2)), "3", "3 rows of 2"),
        (npy(np.array([1, 2.0**53])), None, "row 2: 9007199254740992 went through floating"),
        (npy(np.array([0.5], "f4")), None, "not a whole number"),
        (npy(np.array([True])), None, "holds bool"),
        (npy(np.arange(3)) * 2, None, "more data follows"),
        (npy(np.arange(3))[:-1], None, "old: "),
    ],
    ids=short,
)
def test_a_guess_that_could_be_wrong_is_refused_with_its_cause(read, content, columns, cause):
    assert cause in read(content, columns, fails=True)


def test_lines_and_missing_seeds_are_reported_from_documents(build, tmp_path):
    text = '{"seed": 5}\n{"note": 1}\n\n{"seed": null}\n{"seed": 5}\n'
    done = Cli(build, tmp_path).run("check", "-", stdin=text, code=1)
    assert "line 5: 5 is also on line 1" in done.stdout and "without a seed: 2" in done.stderr


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_arrays_of_each_integer_type_agree_with_numpy(read, dtype):
    array = np.frombuffer(random.Random(dtype).randbytes(64), dtype)
    assert read(npy(array))[0] == array.astype(np.uint64).tolist()


def test_damaged_files_are_read_or_refused_but_never_crash(build, tmp_path):
    rng = random.Random(1)
    pieces = [*"[]{}(),:=-#\"' \n\n", "seed", "seeds", "12", "0", "[1] ", "name", "&a ", "*a", "\r"]
    cli = Cli(build, tmp_path)
    for _ in range(150):
        text = "".join(rng.choices(pieces, k=rng.randrange(1, 25)))
        with cli.start("check", "-") as process:
            _, said = process.communicate(text, timeout=60)
        assert process.returncode in (0, 1) and said.startswith("seedwell: standard input: "), text
        assert "Sanitizer" not in said and "runtime error" not in said, text
