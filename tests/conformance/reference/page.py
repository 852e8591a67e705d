"""The long tables of constants, read from the specification itself so that it cannot drift."""

import re
from fractions import Fraction
from pathlib import Path

TEXT = (Path(__file__).parents[3] / "docs" / "algorithms.md").read_text()


def lists(name):
    return [
        [float.fromhex(word) if "x" in word else float(word) for word in text.split(",")]
        for text in re.findall(rf"^{name} = (.*(?:\n +.*)*)", TEXT, re.MULTILINE)
    ]


def by_width(name):
    return dict(zip((32, 64), lists(name), strict=True))


LOG, EXP, LOW, SIN, COS = map(by_width, ("LOG", "EXP", "LOW", "SIN", "COS"))
[LOG16], [SIN16], [COS16] = map(lists, ("LOG16", "SIN16", "COS16"))

POISSON_SERIES = [
    [float(Fraction(cell.strip() or 0)) for cell in row.split("|")]
    for row in re.findall(r"^\| \d \|(.*)\|$", TEXT, re.MULTILINE)
]
