"""What ``torch.mps`` and ``torch.cuda`` both need from ``torch.vk``."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

import torch

from torch_vk import vk
from torch_vk._aliases.names import asked_by_pytorch
from torch_vk._aliases.patching import stand_in

T = TypeVar("T")
_Event = torch.Event


def counterparts(module: ModuleType) -> dict[str, Any]:
    """All of ``torch.vk`` that has the name of something in ``module``."""
    names = [*vk.__all__, "_is_in_bad_fork"]
    return {
        name: getattr(vk, name)
        for name in names
        if hasattr(module, name) and not isinstance(getattr(vk, name), ModuleType)
    }


def for_programs(query: Callable[[], T], to_pytorch: T) -> Callable[[], T]:
    """A query by which programs find the backend, and PyTorch's own code does not."""

    def answer() -> T:
        # Dynamo evaluates such a call on behalf of the program that it traces.
        folding = sys._getframe(1).f_globals.get("__name__") == "torch._dynamo.variables.torch"
        return to_pytorch if asked_by_pytorch() and not folding else query()

    return answer


def ignore(*_arguments: Any, **_keywords: Any) -> None:
    """For calls that change no result, such as the marks of a vendor's profiler."""


def _event(enable_timing: bool = False, *_: bool, **_hints: bool) -> torch.Event:
    return _Event("vk", enable_timing=enable_timing)


Event = stand_in(_Event, _event)
Stream = stand_in(torch.Stream, vk.Stream)
