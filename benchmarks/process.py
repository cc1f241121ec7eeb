"""Measures in a child process, which can import this module but not the package's `__main__`."""

import importlib
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.case import Measurement, measure
from benchmarks.heavy_models import HEAVY_MODELS
from benchmarks.layouts import LAYOUTS
from benchmarks.models import LIGHT_MODELS
from benchmarks.operators import OPERATORS

SUITES = {"light": LIGHT_MODELS, "heavy": HEAVY_MODELS, "operators": OPERATORS, "layouts": LAYOUTS}
CASES = OPERATORS | LIGHT_MODELS | HEAVY_MODELS | LAYOUTS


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
