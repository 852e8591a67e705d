"""What every benchmark suite shares: its arguments, its table and its JSON file."""

import argparse
import json
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0}

Row = dict[str, Any]


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="fewer cases and shorter runs")
    return parser


def rounded(number: float, digits: int = 3) -> str:
    """To so many significant digits, with no exponent."""
    return f"{float(f'{number:.{digits}g}'):,.10g}"


def words(seconds: float) -> str:
    unit = next((unit for unit, size in SECONDS.items() if seconds < 999.5 * size), "s")
    return f"{rounded(seconds / SECONDS[unit])} {unit}"


def row(
    case: str, peer: str, ratio: float, target: float | None, note: str = "", **figures: Any
) -> Row:
    """A ratio above 1 means that we are ahead. A row with no target is there for comparison.
    The note is printed for people, and the figures are what tables.py reads."""
    found = {"case": case, "peer": peer, "ratio": round(ratio, 3), "target": target, "note": note}
    return found | figures


def versus(case: str, peer: str, ours: float, theirs: float, target: float | None) -> Row:
    """A row for two times, in seconds."""
    note = f"{words(ours)} against {words(theirs)}"
    return row(case, peer, theirs / ours, target, note, seconds=ours, peer_seconds=theirs)


def within(case: str, took: float, limit: float, unit: str, note: str = "") -> Row:
    """A row whose peer is a time limit."""
    seconds = took * SECONDS[unit]
    return row(case, f"{limit:g} {unit}", limit / took, 1, words(seconds) + note, seconds=seconds)


def publish(suite: str, rows: list[Row]) -> None:
    """Prints the table and writes build/bench/SUITE.json."""
    case_width = max(len(r["case"]) for r in rows)
    peer_width = max(len(r["peer"]) for r in rows)
    print(f"{'case':<{case_width}}  {'peer':<{peer_width}}    ratio  target")
    for r in rows:
        target = "" if r["target"] is None else f"{r['target']:g}"
        verdict = "MISSED" if target and r["ratio"] < r["target"] else ""
        print(
            f"{r['case']:<{case_width}}  {r['peer']:<{peer_width}}  {r['ratio']:7.2f}"
            f"  {target:>6}  {verdict:<6}  {r['note']}".rstrip()
        )
    path = BUILD / "bench" / f"{suite}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(rows, indent=1) + "\n")
