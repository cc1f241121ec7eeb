"""Tells the user of ``python -m torch_vk run`` if the program never used the GPU."""

import os
import sys
import tempfile
from contextlib import suppress
from multiprocessing.util import Finalize

from torch_vk._library import native

# The watching process's id, and an empty folder that a child removes when it opens a device.
_VARIABLE = "TORCH_VK_UNUSED"


def note_use_by_child() -> None:
    watcher, _, folder = os.environ.get(_VARIABLE, "").partition(":")
    if folder and watcher != str(os.getpid()):
        with suppress(FileNotFoundError):
            os.rmdir(folder)


def _report(folder: str) -> None:
    with suppress(FileNotFoundError):
        os.rmdir(folder)
        crashed = hasattr(sys, "last_value")  # Its traceback should be the last word.
        if native.kernel_count() == 0 and not crashed:
            print(
                'torch-vk: the program never used the GPU. It must ask for "cuda", "mps" or "vk".',
                file=sys.stderr,
            )


def report_at_exit_if_unused() -> None:
    folder = tempfile.mkdtemp(prefix="torch-vk-")
    os.environ[_VARIABLE] = f"{os.getpid()}:{folder}"
    # Unlike atexit, this waits for the children, and a forked one does not run it.
    Finalize(None, _report, [folder], exitpriority=-1)
