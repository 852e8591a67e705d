"""Writes the suites' last results into docs/performance.md, the README and docs/speed.svg.

In a page, it replaces what lies between a line `<!-- figures: NAME -->` and `<!-- end -->`."""

import argparse
import re
import sys
from pathlib import Path

import headline
import machine
from report import BUILD
from results import NotMeasured, Results
from tables import TABLES

PAGES = "README.md", "docs/performance.md"
CHART = "docs/speed.svg"
START = "<!-- figures:"
BLOCK = re.compile(rf"^({START} (\S+) -->)$(?:(?!{START}).)*?^(<!-- end -->)$", re.M | re.S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", help="a better name for the CPU than lscpu's")
    parser.add_argument("--results", type=Path, default=BUILD / "bench", metavar="FOLDER")
    parser.add_argument("--root", type=Path, default=BUILD.parent, metavar="FOLDER")
    options = parser.parse_args()
    results, cpu = Results(options.results), options.cpu or machine.cpu_name()
    writers = TABLES | {"headline": headline.lines, "machine": lambda _: machine.description(cpu)}

    pages = {name: (options.root / name).read_text() for name in PAGES}
    for name, text in pages.items():
        marks = [block[2] for block in BLOCK.finditer(text)]
        if len(marks) < text.count(START):
            sys.exit(f"publish: a mark in {name} has no end")
        if unknown := set(marks) - set(writers):
            sys.exit(f"publish: in {name}, {min(unknown)!r} names no table")

    def rewrite(block: re.Match[str]) -> str:
        return "\n\n".join([block[1], writers[block[2]](results), block[3]])

    try:
        texts = {CHART: headline.chart(results, cpu)}
        texts |= {name: BLOCK.sub(rewrite, text) for name, text in pages.items()}
    except NotMeasured as error:
        sys.exit(f"publish: nothing was written, because {error}")
    for name, text in texts.items():
        (options.root / name).write_text(text)
    print(f"Wrote {', '.join(texts)}.")


if __name__ == "__main__":
    main()
