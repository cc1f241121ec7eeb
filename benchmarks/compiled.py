"""Times training steps in eager mode and under ``torch.compile(mode="reduce-overhead")``.

Each model and device has a process. All compile at once, and then take turns on an idle machine.
"""

import argparse
import importlib
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from threading import Barrier, Lock

import torch

from benchmarks.case import Case, measure
from benchmarks.process import CASES
from benchmarks.report import markdown

# Together they fit an 80 GB card.
MODELS = [
    "LSTM tagger",
    "ResNet-50, bfloat16",
    "language model, bfloat16",
    "ViT-B/16, bfloat16",
    "U-Net, bfloat16",
    "large language model, bfloat16",
]


def time_model(name: str, device: str, all_warm: Barrier, turn: Lock) -> tuple[float, float, float]:
    """The seconds of an eager step, of a replayed one, and of the first."""
    try:
        if device.startswith("vk"):
            importlib.import_module("torch_vk")
        torch.autograd.set_multithreading_enabled(False)
        eager = CASES[name](device)
        replayed = Case(partial(eager.run, torch.compile(eager.model, mode="reduce-overhead")))
        start = time.perf_counter()
        replayed.run().item()
        first = time.perf_counter() - start
        for _ in range(3):
            replayed.run().item()
    finally:
        all_warm.wait()
    with turn:
        replayed_seconds = measure(lambda _: replayed, device).seconds
        eager_seconds = measure(lambda _: eager, device).seconds
        torch.accelerator.empty_cache()
    return eager_seconds, replayed_seconds, first


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compiled", description=__doc__)
    parser.add_argument("devices", nargs="+", help="such as: vk cuda; ratios are to the last")
    parser.add_argument("--only", help="a regular expression over all the models' names")
    options = parser.parse_args()
    names = [x for x in CASES if re.search(options.only, x)] if options.only else MODELS
    devices, count = options.devices, len(names) * len(options.devices)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
        shared = manager.Barrier(count), manager.Lock()
        runs = [[pool.submit(time_model, x, device, *shared) for device in devices] for x in names]
    rows = []
    for name, row in zip(names, runs, strict=True):
        if error := next(filter(None, (run.exception() for run in row)), None):
            print(f"{name} failed: {error}")
            continue
        times = [run.result() for run in row]
        unit = times[-1][0]
        ratios = [f"{unit / seconds:.2f}" for own in times for seconds in own[:2]]
        rows.append([name, f"{unit * 1e3:.3g}", *ratios, *(f"{own[2]:.0f}" for own in times)])
    header = ["Model", f"{devices[-1]}, ms"]
    header += [device + mode for device in devices for mode in ("", "+replay")]
    print(markdown([*header, *(f"Compiling for {device}, s" for device in devices)], rows))


if __name__ == "__main__":
    main()
