"""``python -m torch_vk doctor``: what to paste into a bug, or with ``--report`` to attach."""

import contextlib
import dataclasses
import getpass
import importlib.metadata
import io
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from torch_vk import _self_test, _speeds, vk
from torch_vk._library import native

_SAMPLE_SECONDS = 60
# An absolute one, to the end of its word or its quotes.
_PATH = re.compile(
    r"""(?<=["'])(?:[A-Za-z]:)?[/\\][^"'\n]*|(?<![\w.])(?:[A-Za-z]:|~)?[/\\][^\s"']+"""
)


def _version() -> str:
    try:
        return importlib.metadata.version("torch-vk")
    except importlib.metadata.PackageNotFoundError:
        return "from a source tree"


def _show(name: str, value: object) -> None:
    print(f"  {name:25} {value}")


def _attempt(name: str, check: Callable[[], None]) -> bool:
    # The name goes out first, in case the driver takes the process down.
    print(f"  {name:25} ", end="", flush=True)
    start = time.perf_counter()
    try:
        check()
    except Exception as error:
        print(f"FAILED: {type(error).__name__}: {' '.join(str(error).split())}")
        return False
    print(f"ok ({time.perf_counter() - start:.1f} s)")
    return True


def _test(device: str) -> bool:
    families = _self_test.FAMILIES
    return all([_attempt(name, partial(_self_test.check, name, device)) for name in families])  # noqa: C419


def _sample_operators(device: str) -> bool:
    print(f"\nOther dtypes and layouts on {device}, for {_SAMPLE_SECONDS} s")
    end, passed = time.monotonic() + _SAMPLE_SECONDS, True
    for name, check in _self_test.variations(device):
        passed &= _attempt(name, check)
        if time.monotonic() > end:
            break
    return passed


def examine(thoroughly: bool = False) -> bool:
    """Prints what it finds, and returns whether all is well."""
    print("Versions")
    _show("torch-vk", _version())
    _show("PyTorch", torch.__version__)
    _show("Python", platform.python_version())
    _show("System", platform.platform())
    for name, value in sorted(os.environ.items()):
        if name.startswith(("TORCH_VK_", "VK_", "MVK_", "AGX_")):
            is_place = name.endswith(("_DIR", "_FILES", "_FILENAMES", "_PATH", "_FILE"))
            _show(name, "(set)" if thoroughly and is_place else value)
    try:
        vk.init()
    except RuntimeError as error:
        print(f"\n{error}")
        return False
    if rejected := native.rejected_devices():
        print(f"\nRejected:{rejected}")

    passed = True
    for index in range(vk.device_count()):
        device = f"vk:{index}"
        print(f"\nDevice {device}")
        for name, value in dataclasses.asdict(vk.get_device_properties(index)).items():
            _show(name, value)
        print(f"\nSelf-test of {device} against the CPU")
        passed &= _test(device)
        if thoroughly:
            passed &= _sample_operators(device)
            print(f"\nSpeed of {device}: milliseconds a call")
            passed &= _attempt("", partial(_speeds.print_table, device))
    print("\nAll is well." if passed else "\nSome results are wrong. Please report this text.")
    return passed


class _Anonymous(io.TextIOBase):
    """Writes to a file as well as the screen, at once, so that a crash leaves what came before."""

    def __init__(self, file: io.TextIOBase) -> None:
        self._streams = sys.stdout, file
        self._user = re.compile(rf"\b{re.escape(getpass.getuser())}\b")

    def write(self, text: str) -> int:
        for stream in self._streams:
            stream.write(self._user.sub("(user)", _PATH.sub("(path)", text)))
            stream.flush()
        return len(text)


def write_report(path: Path) -> bool:
    with path.open("w", encoding="utf-8") as file, contextlib.redirect_stdout(_Anonymous(file)):
        passed = examine(thoroughly=True)
    print(f"Attach {path} to your issue.")
    return passed
