"""Times operators and training steps, and compares the first device with the second."""

import argparse
import json
import math
import re
import sys
from dataclasses import asdict
from pathlib import Path

import torch

from benchmarks.models import MODELS
from benchmarks.process import CASES, measure_apart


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
