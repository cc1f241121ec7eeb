"""Writes a run's saved results into the README, docs/speed.md and its chart.

Those of a sweep, in a .jsonl file, go into docs/slow-operators.md.
"""

import argparse
import json
import re
import statistics
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.case import Measurement
from benchmarks.sweep import results

ROOT = Path(__file__).resolve().parent.parent
TITLES = {"light": "Light model", "heavy": "Heavy model", "operators": "Operator"}
COLOURS = {"light": "tab:green", "heavy": "tab:blue", "operators": "tab:gray"}
GENERATED = re.compile(r"(?<=<!-- benchmarks.report -->\n).*(?=<!-- end -->)", re.DOTALL)


def pair(row: dict[str, Any]) -> tuple[Measurement, Measurement]:
    ours, theirs = row["measurements"]
    return Measurement(**ours), Measurement(**theirs)


def ratio(row: dict[str, Any]) -> float:
    ours, theirs = pair(row)
    return theirs.seconds / ours.seconds


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])


def headline(run: dict[str, Any]) -> str:
    lines = []
    for suite in ("light", "heavy"):
        if ratios := [ratio(row) for row in run["rows"] if row["suite"] == suite]:
            figures = statistics.geometric_mean(ratios), min(ratios), max(ratios)
            lines.append([f"{len(ratios)} {suite} models", *(f"{x:.2f}" for x in figures)])
    return markdown(["Speed ratio", "Geometric mean", "Lowest", "Highest"], lines)


def table(run: dict[str, Any], suite: str) -> str:
    of_models = suite != "operators"
    header = [TITLES[suite]]
    header += [f"{device}, ms" for device in run["devices"]] + ["Speed ratio"]
    header += ["Peak memory ratio", "First step, s"] * of_models
    lines = []
    for row in (row for row in run["rows"] if row["suite"] == suite):
        ours, theirs = pair(row)
        cells = [
            row["name"],
            *(f"{m.seconds * 1e3:.3g}" for m in (ours, theirs)),
            f"{ratio(row):.2f}",
        ]
        if of_models:
            memory = f"{ours.peak_bytes / theirs.peak_bytes:.2f}" if theirs.peak_bytes else ""
            cells += [memory, f"{ours.first_seconds:.1f}"]
        lines.append(cells)
    return markdown(header, lines)


def slow_operators(rows: list[results.Row]) -> str:
    header = ["Operator", "Its worst case", "Speed ratio"]
    return f"{results.headline(rows)}\n\n{markdown(header, results.slow_operators(rows))}"


def draw_chart(run: dict[str, Any], path: Path) -> None:
    rows = [row for row in reversed(run["rows"]) if row["suite"] in TITLES]
    figure = Figure(figsize=(8, 1 + 0.22 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = [COLOURS[row["suite"]] for row in rows]
    bars = axes.barh([row["name"] for row in rows], [ratio(row) for row in rows], color=colours)
    axes.bar_label(bars, fmt="%.2f", padding=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Speed of {} over that of {}".format(*run["devices"]))
    axes.margins(x=0.08, y=0.01)
    figure.savefig(path, dpi=80, metadata={"Software": None})


def fill(page: Path, text: str) -> None:
    page.write_text(GENERATED.sub(lambda _: text, page.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("results", type=Path, help="from the option --json")
    path = parser.parse_args().results
    if path.suffix == ".jsonl":
        fill(ROOT / "docs/slow-operators.md", slow_operators(results.read(path)))
        return
    run = json.loads(path.read_text())
    tables = "\n".join([headline(run), *(table(run, suite) for suite in TITLES)])
    fill(ROOT / "README.md", headline(run))
    fill(ROOT / "docs/speed.md", tables)
    draw_chart(run, ROOT / "docs/speed.png")


if __name__ == "__main__":
    main()
