"""The results as JSON, as the tables of docs/performance.md, and as its plot."""

import json
import math
import os
import platform
from dataclasses import asdict
from datetime import date
from html import escape

import psutil

from tests.bench.measuring import RATE, Figure, Row, quietly

FORMAT = 1
COLOURS = {"meets its aim": "#1a7f37", "holds": "#0969da", "falls short": "#cf222e"}


def machine():
    docker = quietly("docker", "version", "--format", "{{.Server.Version}}").decode().strip()
    return {
        "cores": os.cpu_count(),
        "architecture": platform.machine(),
        "memory": psutil.virtual_memory().total,
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
        "python": platform.python_version(),
        "docker": docker,
    }


def verdict(row):
    if not row.meets(row.must):
        return "falls short"
    return "meets its aim" if row.aim and row.meets(row.aim) else "holds"


def as_json(by_bench):
    def fields(one):
        judged = {"ratio": one.ratio, "verdict": verdict(one)} if isinstance(one, Row) else {}
        return asdict(one) | judged

    benches = {name: list(map(fields, results)) for name, results in by_bench.items()}
    about = {"format": FORMAT, "date": date.today().isoformat(), "machine": machine()}
    return json.dumps(about | {"benches": benches}, indent=1)


def number(value):
    """To three digits, or more for a large one."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def as_tables(results):
    def cells(row):
        sign = "≥" if row.unit == RATE else "≤"
        ours, peer = (
            f"{number(one.median)} / {number(one.p95)} {row.unit}" for one in (row.ours, row.peer)
        )
        ratio = f"{row.ratio:.2f}" if row.ratio >= 0.1 else f"{row.ratio:.3f}"
        ratio = ratio if row.meets(row.must) else f"**{ratio}, short**"
        bounds = (f"{sign} {bound:g}" if bound else "" for bound in (row.must, row.aim))
        return (row.what, ours, row.peer_name, peer, ratio, *bounds)

    head = ("What", "Tentbox", "Beside", "Its figure", "Ratio", "Must", "Aim")
    rows = [cells(one) for one in results if isinstance(one, Row)]
    figures = [(f.what, f"{number(f.value)} {f.unit}") for f in results if isinstance(f, Figure)]
    return "\n".join(filter(None, [_table(head, rows), _table(("What", "Tentbox"), figures)]))


def _table(head, rows):
    lines = [f"| {' | '.join(head)} |", "|---" * len(head) + "|"]
    return rows and "\n".join(lines + [f"| {' | '.join(row)} |" for row in rows]) + "\n"


def as_plot(rows):
    """Each ratio on a scale of logarithms, with a rate turned over so that left is quicker."""
    left, step, top = 430, 24, 56
    bottom = top + step * len(rows)

    def x(ratio, unit=None):
        return round(left + 130 * (2 + math.log10(1 / ratio if unit == RATE else ratio)))

    def text(across, down, words, more=""):
        return f'<text x="{across}" y="{down}" {more}>{escape(words.replace("`", ""))}</text>'

    def line(across, upper, lower, more):
        return f'<path d="M{across} {upper}V{lower}" {more}/>'

    parts = [text(12, 20, "Tentbox's time, as a share of its peer's. Bars: must, and (thin) aim.")]
    for index, (words, colour) in enumerate(COLOURS.items()):
        parts.append(text(500 + 120 * index, 20, f"● {words}", f'fill="{colour}"'))
    for ratio in (0.01, 0.1, 1, 10):
        parts.append(
            line(x(ratio), top - 8, bottom, f'stroke="{"#888" if ratio == 1 else "#ddd"}"')
        )
        parts.append(text(x(ratio), top - 14, f"{ratio:g}", 'text-anchor="middle"'))
    for index, row in enumerate(rows):
        y = top + step * index + step // 2
        parts.append(text(left - 14, y + 4, row.what, 'text-anchor="end"'))
        for bound, width in ((row.must, 3), (row.aim, 1)):
            if bound:
                stroke = f'stroke="#444" stroke-width="{width}"'
                parts.append(line(x(bound, row.unit), y - 8, y + 8, stroke))
        place = f'cx="{x(row.ratio, row.unit)}" cy="{y}"'
        parts.append(f'<circle {place} r="5" fill="{COLOURS[verdict(row)]}"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 850 {bottom + 10}"'
        ' font-family="sans-serif" font-size="13">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
