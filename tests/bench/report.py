"""What every benchmark suite shares: its arguments, its table and its JSON file."""

import argparse
import json
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="fewer cases and shorter runs")
    return parser


def row(case: str, peer: str, ratio: float, target: float | None, note: str = "") -> dict[str, Any]:
    """A ratio above 1 means that we are ahead. A row with no target is there for comparison."""
    return {"case": case, "peer": peer, "ratio": round(ratio, 3), "target": target, "note": note}


def publish(suite: str, rows: list[dict[str, Any]]) -> None:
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
