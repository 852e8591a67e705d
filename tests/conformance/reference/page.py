"""The long tables of constants, read from the specification itself so that it cannot drift."""

import re
from fractions import Fraction
from pathlib import Path


def text_of(name):
    return (Path(__file__).parents[3] / "docs" / name).read_text()


TEXT = text_of("algorithms.md")


def lists(name, page=TEXT):
    return [
        [float.fromhex(word) if "x" in word else float(word) for word in text.split(",")]
        for text in re.findall(rf"^{name} = (.*(?:\n +.*)*)", page, re.MULTILINE)
    ]


def by_width(name):
    return dict(zip((32, 64), lists(name), strict=True))


LOG, EXP, LOW, SIN, COS = map(by_width, ("LOG", "EXP", "LOW", "SIN", "COS"))
[LOG16], [SIN16], [COS16] = map(lists, ("LOG16", "SIN16", "COS16"))

POISSON_SERIES = [
    [float(Fraction(cell.strip() or 0)) for cell in row.split("|")]
    for row in re.findall(r"^\| \d \|(.*)\|$", TEXT, re.MULTILINE)
]
