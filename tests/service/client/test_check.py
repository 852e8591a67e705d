"""`seedwell check`, on lists and tables as people save them."""

import random

import pytest

A, B = 1234567, 89012345


def read(offline, content, *options, code=0):
    """Every seed of the file: with a modulus of 1, each clashes with the first."""
    path = offline.folder / "seeds.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    if code:
        return offline.fails("check", path.name, *options)
    repeats = offline.json("check", path.name, "--modulus", 1, *options, code=1)["repeats"]
    return [int(repeats[0]["earlier_seed"])] + [int(repeat["seed"]) for repeat in repeats]


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  {B}\t\r\n",
        f"{A}\r{B}\r",
        f"Old seeds\n\n# first\n{A}  # the pilot\n{B}\n",
        f"random seed\n{A}\n{B}\n",
        f"{A}, {B}\n",
        f"{A} {B}\n",
        f"{A},\n{B},\n",
        f"[\n {A},\n {B}\n]\n",
        f'["{A}", "{B}"]',
        f"[null, {A},\n NaN, {B}]",
        f"// old\n[{A}, {B}]",
        f"```json\n[{A}, {B}]\n```\n",
        f"run,seed\n1,{A}\n2,{B}\n",
        f"run seed\n1 {A}\n22   {B}\n",
        f"# run seed\n1 {A}\n2 {B}\n",
        f"# seed,run\n{A},1\n{B},2\n",
        f"run\tSEED\tnote\n1\t{A}\ta, b\n2\t{B}\t\n".encode("utf-16"),
        f"sep=;\nSeeds of 2019;;\n;;\nrun;RNG seed;loss\né;{A};0,5\nb;{B};1,5\n".encode("cp1252"),
        f'"seed","note"\n"{A}","two\nlines, here"\n"{B}",5" disk\n',
        f"seed,seed32\n{A},1\n{B},2\n",
        f"| run | seed |\n|---|---|\n| 1 | {A} |\n| 2 | {B} |\n",
        f"run,seed\n0,\n1,{A}.0\n2,NA\n3,{B}.0\n",
        f"run,seed\n#1,{A}\n\ufeffrun,seed\n#2,{B}\n",
        'run,seed\n1,"1,234,567"\n2,"89,012,345"\n',
        "run;seed\n1;1.234.567\n2;89\u202f012\u202f345\n",
        f'run,seed\n1,="{A}"\n2,\'{B}\n',
        f"{A:#x}\n+000{B}\n",
        f"{A:.18e}\n{B:.7E}\n",
        f"run,seed\na,{A}\nb,{B}\nTotal,{A + B}\n",
        f"```\n{A}\n{B}\n```\n",
    ],
)
def test_forms_of_one_list_give_the_same_seeds(offline, content):
    assert read(offline, content) == [A, B]


def test_a_column_can_be_chosen(offline):
    table = f"run,value\n1,{A}\n2,{B}\n"
    assert (
        read(offline, table, "--column", "Value") == read(offline, table, "--column", 2) == [A, B]
    )
    assert read(offline, "1 2\n3 4\n", "--column", "all") == [1, 2, 3, 4]
    assert "no column" in read(offline, table, "--column", "seed", code=1)


@pytest.mark.parametrize("text", ["seed\ninf\n5", "seed\n#REF!\n5", "4\n#N/A\n5", "[null, 5]"])
def test_a_missing_seed_is_never_passed_over_in_silence(offline, text):
    assert "rows without a seed: 1" in offline.run("check", "-", stdin=text).stderr


def test_extreme_seeds_are_exact(offline):
    seeds = [0, 2**32 + 1, 2**53 + 1, 2**63, 2**64 - 1]
    assert read(offline, "\n".join(map(str, [*seeds, -2]))) == [*seeds, 2**64 - 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "found no seeds"),
        (b"PK\3\4\0\0", "not text"),
        ("1\n2\n12x45\n", "line 3: '12x45' is not a whole number"),
        ("1\n#REF!\n2\n", "line 2: '#REF!' is not a whole number"),
        ("[inf, 1,\n 2]", "line 1: 'inf' is not a whole number"),
        ("12x45\n1\n", "line 1: '12x45'"),
        ("seed\r\n1\r\n\r\n1.23457E+11\r\n", "line 4: '1.23457E+11' is in scientific notation"),
        ("1\n1.2345e+02\n", "is not a whole number"),
        (f"about {A}\n1\n", "line 1 could be a title or a seed"),
        ("\uff11\uff12\n1\n", "full-width digits"),
        ("1\n2.5\n", "line 2: '2.5' is not a whole number"),
        ("1\n1.234\n", "decimal mark or a thousands mark"),
        (f"{2**64}\n", "does not fit in 64 bits"),
        (f"{2**53 + 2}.0\n", "lost digits"),
        ("".join(f"{digit}234567890123450\n" for digit in range(1, 5)), "spreadsheet has rounded"),
        ("seed,grid\n" + "".join(f"{n}234567890123450,10x10\n" for n in "1234"), "has rounded"),
        ("1,234,567\n", "thousands separators"),
        ("7\n123 456\n", "one seed or several"),
        ("1,5\n2,6\n", "--column"),
        ("run,value\n1,5\n", "--column"),
        ("n_seeds,rng\n1,4455\n2,4455\n", "--column"),
        ("Seed ID,value\n1,4455\n2,4455\n", "--column"),
        ("data_seed,model_seed\n1,2\n", "2 headings like"),
        ("seed,run\n5,1\n1,234,2\n", "line 3 has 3 cells"),
        ('seed,note\n1,"open\n2,x\n', "line 2: a quote is never closed"),
        ('seed,note\n1,"open\n2,"x"\n3,y\n', "line 2: a quote is never closed"),
    ],
)
def test_what_is_doubtful_is_refused_with_its_place(offline, content, cause):
    message = read(offline, content, code=1)
    assert "seeds.csv" in message and cause in message


def test_the_report_tells_duplicates_from_clashes(offline):
    text = f"5\n{2**32 + 5}\n6\n5\n"
    assert offline("check", "-", stdin=text, code=1).splitlines() == [
        "line 2: 4294967301 clashes with 5 on line 1: both become 5",
        "line 4: 5 is also on line 1",
        "seeds: 4, duplicates: 1, clashes after truncation: 1",
    ]
    assert offline.json("check", "-", "--bits", 64, stdin=text, code=1)["clashes"] == 0
    assert offline.json("check", "-", stdin="5\n6\n")["repeats"] == []


@pytest.mark.parametrize("modulus", [7, 1000, 65537, 900_000_000, 2**64 - 1])
def test_repeats_agree_with_a_dictionary(offline, modulus):
    rng = random.Random(modulus)
    bases = [rng.randrange(modulus) for _ in range(1500)]
    seeds = [(rng.choice(bases) + modulus * rng.randrange(3)) % 2**64 for _ in range(3000)]
    by_value, by_residue, expected = {}, {}, []
    for line, seed in enumerate(seeds, 1):
        if earlier := by_value.get(seed) or by_residue.get(seed % modulus):
            expected.append((line, earlier))
        by_value.setdefault(seed, line)
        by_residue.setdefault(seed % modulus, line)
    text = "\n".join(map(str, seeds))
    found = offline.json("check", "-", "--modulus", modulus, stdin=text, code=1)["repeats"]
    assert [(repeat["line"], repeat["earlier_line"]) for repeat in found] == expected
