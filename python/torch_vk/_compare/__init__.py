"""Reruns each operator on the CPU, and names the first that differs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from torch_vk._compare.modes import Comparison, LayerMode, OperatorMode
from torch_vk._compare.report import MismatchError

__all__ = ["Comparison", "MismatchError", "compare_with_cpu"]


@contextmanager
def compare_with_cpu() -> Iterator[Comparison]:
    """Raises ``MismatchError`` at the first operator whose result on "vk" is not the CPU's.

    Both get the same inputs, forward and backward, so errors do not add up along a model.
    """
    comparison = Comparison()
    # Anomaly mode records the line that each step of the backward pass comes from.
    with (
        torch.autograd.set_detect_anomaly(True, check_nan=False),
        LayerMode(comparison),
        OperatorMode(comparison),
    ):
        yield comparison
