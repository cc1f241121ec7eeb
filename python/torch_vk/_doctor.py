"""``python -m torch_vk doctor``: a report to paste into a bug."""

import dataclasses
import importlib.metadata
import os
import platform
import time

import torch

from torch_vk import vk
from torch_vk._self_test import FAMILIES, check


def _version() -> str:
    try:
        return importlib.metadata.version("torch-vk")
    except importlib.metadata.PackageNotFoundError:
        return "from a source tree"


def _show(name: str, value: object) -> None:
    print(f"  {name:26}{value}")


def _test(device: str) -> bool:
    passed = True
    for family in FAMILIES:
        # The name goes out first, in case the driver takes the process down.
        print(f"  {family:26}", end="", flush=True)
        start = time.perf_counter()
        try:
            check(family, device)
            print(f"ok ({time.perf_counter() - start:.1f} s)")
        except Exception as error:
            passed = False
            print(f"FAILED: {type(error).__name__}: {' '.join(str(error).split())}")
    return passed


def report() -> bool:
    """Prints the report, and returns whether all is well."""
    print("Versions")
    _show("torch-vk", _version())
    _show("PyTorch", torch.__version__)
    _show("Python", platform.python_version())
    _show("System", platform.platform())
    for name, value in sorted(os.environ.items()):
        if name.startswith(("TORCH_VK_", "VK_", "MVK_")):
            _show(name, value)
    try:
        vk.init()
    except RuntimeError as error:
        print(f"\n{error}")
        return False

    passed = True
    for index in range(vk.device_count()):
        print(f"\nDevice vk:{index}")
        for name, value in dataclasses.asdict(vk.get_device_properties(index)).items():
            _show(name, value)
        print(f"\nSelf-test of vk:{index} against the CPU")
        passed &= _test(f"vk:{index}")
    print("\nAll is well." if passed else "\nSome results are wrong. Please report this text.")
    return passed
