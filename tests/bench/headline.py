"""The headline figures, as the README's lines and as a bar chart."""

import math
from dataclasses import dataclass
from html import escape

from report import rounded
from results import LIBRARIES, Mean, Results
from tables import ratio

WIDTH, MARGIN, LINE = 760, 16, 22  # in pixels
BAR_LEFT, BAR_WIDTH = 330, 300
INK, FAINT, AHEAD, BEHIND = "#1f2328", "#59636e", "#2b6cb0", "#c05621"


@dataclass
class Bar:
    label: str
    ratio: float
    remark: str = ""


def mean_bar(label: str, mean: Mean) -> Bar:
    remark = f"slower on {mean.behind} of {mean.count}" if mean.behind else f"mean of {mean.count}"
    return Bar(label, mean.ratio, remark)


def bars(results: Results) -> dict[str, list[Bar]]:
    def bar(label: str, suite: str, case: str) -> Bar:
        row = results.row(suite, case)
        return Bar(f"{label} vs {row['peer']}", row["ratio"])

    return {
        "Random fills of 2^16 elements on one thread: the mean over the fills that each peer has": [
            mean_bar(f"vs {name}", results.fill_mean(name)) for name in LIBRARIES
        ],
        "In your own code, on one thread": [
            mean_bar("default_rng(), 2^16 values vs NumPy", results.method_mean("2^16")),
            bar("enable(), building distilgpt2", "torch", "building distilgpt2"),
            bar("enable(), training distilgpt2", "torch", "a step of distilgpt2, 2 x 128"),
            bar("sw_rng, one normal", "rng", "normal"),
        ],
        "Durable keyed grants": [
            bar("64 connections", "service", "keyed grants, 64 connections"),
            bar("Lists of 64 keys", "service", "lists of 64 keys, 16 connections"),
        ],
    }


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def chart(results: Results, cpu: str) -> str:
    """The chart brings its own background, so that it reads the same on light and dark pages."""
    groups = bars(results)
    scale = BAR_WIDTH / math.ceil(max(bar.ratio for group in groups.values() for bar in group))
    level, faint, bold = BAR_LEFT + scale, f'fill="{FAINT}" font-size="12"', 'font-weight="bold"'
    title = "Seedwell's speed as a multiple of each peer's"
    parts = [
        text(MARGIN, 28, title, f'{bold} font-size="16"'),
        text(MARGIN, 47, f"{cpu}. The vertical line marks equal speed.", faint),
    ]
    y = 50
    for heading, group in groups.items():
        y += LINE + 10
        parts.append(text(MARGIN, y, heading, bold))
        top = y + 6
        for bar in group:
            y += LINE
            length, colour = bar.ratio * scale, AHEAD if bar.ratio >= 1 else BEHIND
            parts += [
                text(BAR_LEFT - 8, y, bar.label, 'text-anchor="end"'),
                f'<rect x="{BAR_LEFT}" y="{y - 12}" width="{length:.1f}" height="15"'
                f' fill="{colour}"/>',
                f'<text x="{max(BAR_LEFT + length, level) + 6:.0f}" y="{y}">{ratio(bar.ratio)}×'
                f'<tspan dx="6" {faint}>{bar.remark}</tspan></text>',
            ]
        parts.append(f'<path d="M{level:.1f} {top}V{y + 7}" stroke="{INK}"/>')
    height = y + MARGIN + 4
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
            f' viewBox="0 0 {WIDTH} {height}" role="img"'
            f' font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">',
            f"<title>{title}</title>",
            f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )


def lines(results: Results) -> str:
    usual, every = results.fill_mean(*LIBRARIES[:3]), results.fill_mean(*LIBRARIES)
    single, listed = (
        rounded(results.row("service", case)["runs"][0]["rate"], 2)
        for case in ("keyed grants, 64 connections", "lists of 64 keys, 16 connections")
    )
    return (
        f"- On one thread, {usual.count} random fills average {ratio(usual.ratio)} times the"
        " speed of the fastest of NumPy, PyTorch and oneMKL's Philox,\n"
        f"  and Seedwell is slower on {usual.behind or 'none'} of them."
        " With randompack and oneMKL's ARS5 and SFMT counted too, the mean is"
        f" {ratio(every.ratio)}, and it is slower on {every.behind or 'none'}.\n"
        f"- The daemon makes about {single} durable grants a second, or {listed} in lists of keys."
    )
