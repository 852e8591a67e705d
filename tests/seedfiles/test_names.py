"""Files of item names give the same names however they were saved, or say why they cannot."""

import csv
import io
import json
import random
import subprocess

import pytest

pytestmark = [pytest.mark.quick, pytest.mark.asan]


@pytest.fixture
def read(build, tmp_path):
    """The names and the sentence about them; with `fails`, the message."""

    def read(content, columns=None, file="points", fails=False):
        data = content if isinstance(content, bytes) else content.encode()
        if file != "-":
            (tmp_path / file).write_bytes(data)
        done = subprocess.run(
            [build / "tests/seedfiles/read_names", file, *([] if columns is None else [columns])],
            input=data if file == "-" else b"",
            cwd=tmp_path,
            capture_output=True,
            timeout=60,
        )
        said = done.stderr.decode(errors="replace").rstrip("\n")
        assert done.returncode == fails and "Sanitizer" not in said, (said, done.stdout[:200])
        return said if fails else (done.stdout.decode().split("\n")[:-1], said)

    return read


NAMES = ["T0.8 N100", "café/2", "007"]
A, B, C = NAMES


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}\n{C}",
        f"\ufeff{A}\r\n\r\n  {B}\t\r\n{C}\u00a0\r\n\x1a",
        f"{A}\r{B}\r{C}\r",
        f"\t{A}\n\t{B}\n\t{C}\n",
        f"{A}\r\n{B}\r\n{C}\r\n".encode("utf-16"),
        f'# one, two; three\n"{A}"\n#gone\n"{B}"\n="{C}"\n',
        f"{A},,\n,,\n{B},,\n{C},,\n",
        f"{A};\n{B};\n{C};\n",
        f"name,T\n{A},1\n{B},2\n{C},3\n",
        f"# the name, and more\nT,Name\n1,{A}\n2,{B}\n\ufeffT,Name\n3,{C}\n",
        f"sep=;\nSweep;\n;\nT;name\n0,8;{A}\n1;{B}\n2;{C}\n",
        f"name\tnote\n{A}\ta, b, c\n{B}\t\n{C}\tx\n".encode("utf-16"),
        f'name  T\n"{A}"  1\n{B} 2\n{C}   3\n',
        f"| name | T |\n|---|---|\n| {A} | 1 |\n| {B} | 2 |\n| {C} | 3 |\n",
        json.dumps(NAMES),
        "\ufeff" + json.dumps({"points": NAMES}, indent="\t", ensure_ascii=False),
        "\n".join(json.dumps({"T": 1, "name": name}) for name in NAMES),
        json.dumps({"T": dict(enumerate([1, 2, 3])), "name": dict(enumerate(NAMES))}),
        repr(NAMES),
        f"- {A}\n- '{B}'  # later\n- {C}\n",
        f"\ufefftitle: x\npoints:\n  - name: {A}\n  - {{name: {B}}}\n  - name: {C}\n",
    ],
)
def test_forms_of_one_list_give_the_same_names(read, content):
    assert read(content)[0] == NAMES


@pytest.mark.parametrize(
    ("content", "columns", "source"),
    [
        ("N,t,T\n100,1,0.80\n200,2,1.0\n", "T,N", "the columns 'T', 'N', below line 1"),
        ("Sweep: one\n\nt ; n\n0.80 ; 100\n1.0 ; 200\n", "T, N", "'T', 'N', below line 3"),
        ("# T N\n0.80 100\n# no more\n1.0 200\n", "T,N", "line 1, passing over 1 comment"),
        ("# T and N\nT N\n0.80 100\n1.0 200\n", "T,N", "below line 2"),
        ("100\t0.80\n200\t1.0\n", "2,1", "the columns '2', '1', with no heading"),
        ("0.80 100\n1.0 200\n", "1,2", "with no heading"),
        ("0\n0.80_100\n1.0_200\n", "0", "the column '0', below line 1"),
        (",0,1\n0,0.80,100\n1,1.0,200\n", "0,1", "the columns '0', '1', below line 1"),
        ("run name\n0.80_100\n1.0_200\n", "run name", "the column 'run name'"),
        ("0.80_100\n1.0_200\n", "lines", "its lines"),
        ('[{"T": 0.80, "N": 100}, {"N": 200, "T": 1.0}]', "T,N", "the JSON keys 'T', 'N'"),
        ("T: [0.80, 1.0]\nN: [100, 200]\n", "T,N", "the YAML keys 'T', 'N'"),
        ("- a: {T: 0.80}\n  N: 100\n- a: {T: 1.0}\n  N: 200\n", "a.T,N", "keys 'a.T', 'N'"),
    ],
)
def test_columns_are_joined_and_named(read, content, columns, source):
    names, said = read(content, columns, file="-")
    assert names == ["0.80_100", "1.0_200"]
    assert said.startswith("standard input: read 2 names from ") and source in said


def test_lines_are_taken_as_they_stand(read):
    names = ["name", "T=1,N=2", "[a", '"b', "#1", "- c", "x" * 200]
    assert read("\n".join(names), "lines")[0] == names


@pytest.mark.parametrize(
    "names", [["run 1", "run 2"], ["0", "1", "2"], ["base", "lr0.1", "wide"], ["-1", "a:b"], ["a"]]
)
def test_a_plain_list_needs_no_option(read, names):
    assert read("\n".join(names))[0] == names


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("", None, "holds no names"),
        ("name,T\n", None, "holds no names"),
        ("[]", None, "holds no names"),
        (b"PK\3\4\0\0", None, "not text"),
        ("a\né\n".encode("cp1252"), None, "line 2 is not UTF-8"),
        ("name\na\nb\n", None, "--column 'name' if it is a heading, or --column lines"),
        ("Sweep\nname\na\n", None, "'name' on line 2 could be a heading"),
        ("Sample ID\na\nb\n", None, "could be a heading"),
        ("T\n0.8\n1.0\n", None, "'T' on line 1 could be a heading"),
        ("alloy\nFe3Al\nNi3Al\n", None, "'alloy' on line 1 could be a heading"),
        ("0\nsteel\nbrass\n", None, "give --column '0' if it is a heading"),
        ("0\n0.8\n1.2\n", None, "'0' on line 1 could be a heading"),
        (",0\n0,0.8\n1,1.2\n", "2", "line 1 looks like a heading, with '0'"),
        ("0,1\nsteel,5\nbrass,6\n", "1,2", "line 1 looks like a heading"),
        ("T,N\n1,2\n", None, "line 1 has the cells 'T', 'N': choose with --column"),
        ("T N\n1 2\n3 4\n", None, "line 1 has the cells 'T', 'N'"),
        ("a\nb,c\n", None, "line 2 has the cells 'b', 'c'"),
        ("T,N\n1,2\n", "T,M", "no row has the headings 'T', 'M'; line 1 has 'T', 'N'"),
        ("T,N\n1,2\n", "1", "line 1 looks like a heading"),
        ("T,T\n1,2\n", "T", "two headings 'T'"),
        ("T,N\n1,2\n", "T,,N", "with a comma between two"),
        ("a\nb\n\na\n", None, "line 4: 'a' is also on line 1"),
        ("T,N\n1_2,3\n1,2_3\n", "T,N", "line 3: '1_2_3' is also on line 2"),
        ("T,N\n1,2\n3,\n", "T,N", "line 3 has no value for 'N'"),
        ("T,N\n0,8,100\n", "T,N", "line 2 has 3 cells, and not 2"),
        ("T N M\n1 2 3\n4 5\n", "T,N", "line 3 has 2 cells, and not 3"),
        ("T;N\n0,8;100\n", "T,N", "line 2: '0,8' has a decimal comma"),
        ("name,T\n#REF!,1\n", None, "line 2"),
        ("run,name\n#1,a\n", None, "line 2 could be a comment or not"),
        ("a  # pilot\nb\n", None, "may end in a comment"),
        ('name,T\n"a,1\nb,2\n', None, "line 2: a quote is never closed"),
        ('name,T\n"a\nb",1\n', None, "line 2: the name holds a tab, a line break"),
        ("a\x1b[0m\n", None, "control character"),
        ("é" * 101, None, "202 bytes, and the limit is 200"),
        ('[\n"a",\n"b"\n', None, "line 3 is not valid JSON"),
        ('["a", null]', None, "line 1 has no value"),
        ('["a\\u0000b"]', None, "zero byte"),
        ('[{"name": "a"}, {"T": 1}]', None, "element 2 of the list has no single 'name'"),
        ('[{"name": "a", "name": "b"}]', None, "the key 'name' is repeated"),
        ('[{"T": 1, "N": 2}]', None, "the keys 'T', 'N': choose with --column"),
        ('[["a", 1], ["b", 2]]', None, "a list inside each"),
        ("name: sweep\npoints: [a, b]\n", None, "'name' is no list"),
        ("T: [1, 2]\nN: [3]\n", "T,N", "'N' has 1 values, but 'T' has 2"),
        ("- &x a\n- *x\n", None, "line 2: write out the alias"),
        ("[" * 100_000, None, "nested more than 32 deep"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_doubtful_is_refused_with_its_cause(read, content, columns, cause):
    assert cause in read(content, columns, fails=True)


def test_a_csv_file_s_odd_first_line_may_be_its_heading(read):
    assert "could be a heading" in read("alloy\nsteel\nFe3Al\n", file="a.csv", fails=True)
    assert read("alloy\nFe3Al\nNi3Al\n", "alloy", file="a.csv")[0] == ["Fe3Al", "Ni3Al"]


def test_the_limit_on_the_count_is_exact(read):
    text = "\n".join(map(str, range(2**20)))
    assert len(read(text)[0]) == 2**20
    assert "more than 1048576 names" in read(text + "\nx", fails=True)


@pytest.mark.parametrize("seed", range(20))
def test_what_python_writes_is_read_back(read, seed):
    rng = random.Random(seed)
    alphabet = "ab1 ,;\"'|/._-:[]{}é😀"
    names = [f"p{''.join(rng.choices(alphabet, k=rng.randrange(8)))}{i}" for i in range(30)]
    rows = [
        {"n": i, "name": name, "note": rng.choice(["", "a,b;c"])} for i, name in enumerate(names)
    ]
    table = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.DictWriter(table, rows[0], delimiter=rng.choice(",;\t"), quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    for text in (table.getvalue(), json.dumps(rows, indent=rng.choice([None, 2]))):
        assert read(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))[0] == names


@pytest.mark.parametrize(
    "content, columns",
    [
        ("T,N\n1,10\nN,T\n20,2\n", "T,N"),
        ("T,N,x\n1,10,a\nN,y,T\n20,b,2\n", "T,N"),
        ("name,T\na,1\nT,name\n2,b\n", None),
        ("name,T\na,1\nname,2\nb,3\n", None),
    ],
)
def test_a_later_row_that_may_be_another_heading_is_refused(read, content, columns):
    assert "line 3 may be a heading" in read(content, columns, fails=True)


def test_a_cell_of_another_column_may_equal_the_heading(read):
    assert read("T,hot\n1,T\nt,HOT\n2,F\n", "T")[0] == ["1", "2"]
