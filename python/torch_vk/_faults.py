"""Where a late error must be told although no tensor is read; see docs/faults.md."""

import functools
import multiprocessing
import multiprocessing.util
import sys

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from torch_vk._library import native


def _refuse_failed_gradients(optimizer: torch.optim.Optimizer, *_: object) -> None:
    if not torch.compiler.is_compiling() and native.any_result_failed():
        groups = optimizer.param_groups
        # PyTorch asks this only of CUDA. A replay would keep the step count of the capture.
        if native.is_capturing() and not all(group.get("capturable", True) for group in groups):
            raise RuntimeError(f"Capturing {type(optimizer).__name__} needs capturable=True")
        native.drop_failed_gradients([weight for group in groups for weight in group["params"]])


def protect_optimizers() -> None:
    """backward() refuses a failed batch by itself, but a program may also assign to ``.grad``."""
    register_optimizer_step_pre_hook(_refuse_failed_gradients)


def _exit_if_faults_are_untold() -> None:
    sys.stdout.flush()
    native.exit_if_faults_are_untold()


@functools.cache
def watch_exit_of_child() -> None:
    """A forked child of multiprocessing ends without running the library's exit handler."""
    if multiprocessing.parent_process() is not None:
        multiprocessing.util.Finalize(None, _exit_if_faults_are_untold, exitpriority=-sys.maxsize)
