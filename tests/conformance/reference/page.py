"""The long tables of constants, read from the specification itself so that it cannot drift."""

import re
from fractions import Fraction
from pathlib import Path

TEXT = (Path(__file__).parents[3] / "docs" / "algorithms.md").read_text()


def constants(name):
    """The list of that name for each working width."""
    lists = re.findall(rf"^{name} = (.*(?:\n +.*)*)", TEXT, re.MULTILINE)
    return {
        width: [float.fromhex(word) if "x" in word else float(word) for word in text.split(",")]
        for width, text in zip((32, 64), lists, strict=True)
    }


LOG, EXP, LOW, SIN, COS = map(constants, ("LOG", "EXP", "LOW", "SIN", "COS"))

POISSON_SERIES = [
    [float(Fraction(cell.strip() or 0)) for cell in row.split("|")]
    for row in re.findall(r"^\| \d \|(.*)\|$", TEXT, re.MULTILINE)
]
