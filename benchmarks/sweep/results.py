"""Reads and shows what a sweep wrote: a line of JSON for each case."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SLOW = 0.5
Row = dict[str, Any]


@dataclass(frozen=True, order=True)
class Timing:
    ratio: float
    entry: str
    case: str
    direction: str
    ours: float
    theirs: float
    on_cpu: bool


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def timings(rows: list[Row]) -> list[Timing]:
    """The worst comes first."""
    found = []
    for row in rows:
        ours, theirs = row["outcomes"]
        for direction in {"forward", "backward"} & ours.keys() & theirs.keys():
            a, b = ours[direction]["seconds"], theirs[direction]["seconds"]
            on_cpu = ours[direction]["on_cpu"]
            found.append(Timing(b / a, row["entry"], row["case"], direction, a, b, on_cpu))
    return sorted(found)


def failures(rows: list[Row]) -> list[str]:
    return [
        f"{row['case']} failed on the {which} device: {outcome['error']}"
        for row in rows
        for which, outcome in zip(("first", "second"), row["outcomes"], strict=True)
        if "error" in outcome
    ]


def settled(rows: list[Row]) -> set[str]:
    """The cases that ran and were not slow."""
    ran = {row["case"] for row in rows if not failures([row])}
    return ran - {timing.case for timing in timings(rows) if timing.ratio < SLOW}


def headline(rows: list[Row]) -> str:
    ratios = [timing.ratio for timing in timings(rows)]
    if not ratios:
        return "Nothing was timed."
    return (
        f"{len(ratios)} timings of {len({row['entry'] for row in rows})} operators have a "
        f"geometric mean of {statistics.geometric_mean(ratios):.2f}; "
        f"{sum(r < SLOW for r in ratios)} are under {SLOW}, and "
        f"{sum(r < 0.2 for r in ratios)} under 0.2."
    )


def listing(rows: list[Row]) -> str:
    lines = [
        f"{t.ratio:6.2f} {t.ours * 1e3:9.3f} {t.theirs * 1e3:9.3f} ms  {t.case}, {t.direction}"
        + " (on the CPU)" * t.on_cpu
        for t in timings(rows)
    ]
    return "\n".join([*lines, *failures(rows), headline(rows)])


def slow_operators(rows: list[Row]) -> list[list[str]]:
    """The cells of a table: each operator that is slow somewhere, with its worst case."""
    worst: dict[str, list[str]] = {}
    for t in timings(rows):
        if t.ratio < SLOW:
            where = f"{t.case.rpartition(', ')[2]}, {t.direction}" + ", on the CPU" * t.on_cpu
            worst.setdefault(t.entry, [f"`{t.entry}`", where, f"{t.ratio:.2f}"])
    return list(worst.values())
