"""Times operators and training steps, and compares the first device with the second."""

import argparse
import json
import math
import re
import sys
from dataclasses import asdict
from pathlib import Path

import torch

from benchmarks.process import CASES, SUITES, measure_apart
from benchmarks.report import headline


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("devices", nargs=2, help="such as: vk cuda")
    parser.add_argument("--only", default="", help="a regular expression over the cases' names")
    parser.add_argument("--json", type=Path, help="save the results for benchmarks.report")
    options = parser.parse_args()
    names = [name for name in CASES if re.search(options.only, name)]
    if not names:
        parser.error(f"no case matches; the cases are: {'; '.join(CASES)}")

    if "cuda" in options.devices:
        # Without a CUDA context, an NVIDIA card may lower its clock under light work.
        torch.zeros(1, device="cuda")
    ours, theirs = (measure_apart(device, names) for device in options.devices)
    rows = []
    for name in (name for name in names if name in ours and name in theirs):
        means = ours[name].first_mean, theirs[name].first_mean
        suite = next(suite for suite, cases in SUITES.items() if name in cases)
        if suite in ("light", "heavy") and not math.isclose(*means, rel_tol=0.01):
            print(f"{name}: the first results differ: {means}", file=sys.stderr)
            continue
        print(f"{name:40} {theirs[name].seconds / ours[name].seconds:.2f}")
        pair = [asdict(ours[name]), asdict(theirs[name])]
        rows.append({"name": name, "suite": suite, "measurements": pair})
    run = {"devices": options.devices, "torch": torch.__version__, "rows": rows}
    print(headline(run))
    if options.json:
        options.json.write_text(json.dumps(run))
    return 0 if len(rows) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
