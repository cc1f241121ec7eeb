"""Times every OpInfo operator on two devices, and lists the first one's speed ratios, worst first.

Many processes compile the kernels at once. Then they take turns, so each has the GPU to itself.
"""

import argparse
import itertools
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.sweep import results
from benchmarks.sweep.cases import Case, all_cases
from benchmarks.sweep.worker import Outcome, Worker

# Seconds for each pass: a glance, and a closer look at what then seems slow.
BUDGETS = 0.0012, 0.005


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    add = parser.add_argument
    add("devices", nargs=2, help="such as: vk cuda")
    add("-k", default="", metavar="PATTERN", help="a regular expression over the cases' names")
    add("--json", type=Path, default=os.devnull, help="save the results as they come, a line each")
    add("--again", type=Path, metavar="JSON", help="skip what that run found to be fast enough")
    add("--small", action="store_true", help="tiny sizes, to see that the cases run")
    add("--jobs", type=int, default=min(12, os.cpu_count() or 1), help="processes that compile")
    add("--patience", type=float, default=60, help="seconds after which a case is given up")
    add("--compile-seconds", type=float, default=3600, help="then the timing starts in any case")
    return parser.parse_args()


def compile_all(
    teams: list[list[Worker]], cases: list[Case], seconds: float
) -> dict[tuple[str, Case], Worker | Outcome]:
    """Runs each case once a device. Returns who has its kernels, or how it ended a process."""
    deadline, found = time.monotonic() + seconds, dict[tuple[str, Case], Worker | Outcome]()

    def work(worker: Worker, entries: Iterator[list[Case]]) -> None:
        for case in itertools.chain.from_iterable(entries):
            if time.monotonic() > deadline:
                return
            outcome = worker.run(case, budget=0)
            found[worker.device, case] = outcome if "fatal" in outcome else worker

    # An entry's cases share kernels, so one worker takes them all. The costly entries come last.
    entries = [list(group) for _, group in itertools.groupby(cases, lambda case: case.entry)][::-1]
    with ThreadPoolExecutor(sum(map(len, teams))) as pool:
        shares = [(team, iter(entries)) for team in teams]
        for task in [pool.submit(work, worker, share) for team, share in shares for worker in team]:
            task.result()
    return found


def compare(case: Case, runners: list[Worker | Outcome]) -> results.Row:
    for budget in BUDGETS:
        outcomes = [r.run(case, budget) if isinstance(r, Worker) else r for r in runners]
        row = {"entry": case.entry, "case": str(case), "outcomes": outcomes}
        if results.failures([row]) or results.settled([row]):
            break
    return row


def main() -> int:
    options = parse_options()
    sizes = options.jobs, max(1, options.jobs // 3)  # the second device is taken to compile little
    teams = [
        [Worker(device, options.patience) for _ in range(size)]
        for device, size in zip(options.devices, sizes, strict=True)
    ]
    cases, left_out = all_cases(options.small)
    settled = results.settled(results.read(options.again)) if options.again else set()
    cases = [c for c in cases if re.search(options.k, str(c)) and str(c) not in settled]
    for name, reason in left_out.items():
        print(f"left out: {name}: {reason}")

    start = time.monotonic()
    compiled = compile_all(teams, cases, options.compile_seconds)
    print(f"{len(compiled)} of {2 * len(cases)} first calls took {time.monotonic() - start:.0f} s")
    rows = []
    try:
        with options.json.open("w", buffering=1) as file:
            for case in cases:
                runners = [compiled.get((team[0].device, case), team[0]) for team in teams]
                rows.append(compare(case, runners))
                print(json.dumps(rows[-1]), file=file)
    except KeyboardInterrupt:
        print(f"interrupted after {len(rows)} of {len(cases)} cases")
    print(results.listing(rows))
    return 0 if len(rows) == len(cases) and not results.failures(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
