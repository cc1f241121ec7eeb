"""Times operators and training steps, and compares the first device with the second."""

import argparse
import importlib
import json
import math
import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

import torch

from benchmarks.case import Measurement, measure
from benchmarks.models import MODELS
from benchmarks.operators import OPERATORS

CASES = OPERATORS | MODELS


def measure_all(device: str, names: list[str]) -> dict[str, Measurement]:
    """Leaves out a case that fails, and says why."""
    if device.startswith("vk"):
        importlib.import_module("torch_vk")
    results = {}
    for name in names:
        try:
            results[name] = measure(CASES[name], device)
            print(f"{device}: {name}: {results[name].seconds * 1e3:.3f} ms", flush=True)
        except (AssertionError, RuntimeError) as error:
            print(f"{device}: {name} failed: {error}", file=sys.stderr, flush=True)
    return results


def measure_apart(device: str, names: list[str]) -> dict[str, Measurement]:
    """A process has one accelerator, so each device gets a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure_all, device, names).result()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("devices", nargs=2, help="such as: vk cuda")
    parser.add_argument("--only", default="", help="a regular expression over the cases' names")
    parser.add_argument("--json", type=Path, help="save the results for benchmarks.report")
    options = parser.parse_args()
    names = [name for name in CASES if re.search(options.only, name)]
    if not names:
        parser.error(f"no case matches; the cases are: {'; '.join(CASES)}")

    ours, theirs = (measure_apart(device, names) for device in options.devices)
    rows = []
    for name in (name for name in names if name in ours and name in theirs):
        means = ours[name].first_mean, theirs[name].first_mean
        if name in MODELS and not math.isclose(*means, rel_tol=0.01):
            print(f"{name}: the first results differ: {means}", file=sys.stderr)
            continue
        print(f"{name:40} {theirs[name].seconds / ours[name].seconds:.2f}")
        pair = [asdict(ours[name]), asdict(theirs[name])]
        rows.append({"name": name, "is_model": name in MODELS, "measurements": pair})
    if options.json:
        run = {"devices": options.devices, "torch": torch.__version__, "rows": rows}
        options.json.write_text(json.dumps(run))
    return 0 if len(rows) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
