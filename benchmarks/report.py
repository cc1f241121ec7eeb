"""Writes the tables and the chart of docs/speed.md from a run's saved results."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from benchmarks.case import Measurement

DOCS = Path(__file__).resolve().parent.parent / "docs"
GENERATED = re.compile(r"(?<=<!-- benchmarks.report -->\n).*(?=<!-- end -->)", re.DOTALL)


def pair(row: dict[str, Any]) -> tuple[Measurement, Measurement]:
    ours, theirs = row["measurements"]
    return Measurement(**ours), Measurement(**theirs)


def ratio(row: dict[str, Any]) -> float:
    ours, theirs = pair(row)
    return theirs.seconds / ours.seconds


def table(run: dict[str, Any], of_models: bool) -> str:
    header = ["Model" if of_models else "Operator"]
    header += [f"{device}, ms" for device in run["devices"]] + ["Speed ratio"]
    header += ["Peak memory ratio", "First step, s"] * of_models
    lines = [header, ["---"] * len(header)]
    for row in (row for row in run["rows"] if row["is_model"] == of_models):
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
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def draw_chart(run: dict[str, Any], path: Path) -> None:
    rows = run["rows"][::-1]
    figure = Figure(figsize=(8, 1 + 0.22 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if row["is_model"] else "tab:gray" for row in rows]
    bars = axes.barh([row["name"] for row in rows], [ratio(row) for row in rows], color=colours)
    axes.bar_label(bars, fmt="%.2f", padding=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Speed of {} over that of {}".format(*run["devices"]))
    axes.margins(x=0.08, y=0.01)
    figure.savefig(path, dpi=80, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("results", type=Path, help="from python -m benchmarks --json")
    run = json.loads(parser.parse_args().results.read_text())
    page = DOCS / "speed.md"
    tables = f"{table(run, of_models=True)}\n{table(run, of_models=False)}"
    page.write_text(GENERATED.sub(lambda _: tables, page.read_text()))
    draw_chart(run, DOCS / "speed.png")


if __name__ == "__main__":
    main()
