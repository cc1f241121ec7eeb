"""Mixed precision. Under either alias CUDA's means "vk" too, since scripts for MPS ask for that."""

import functools
from typing import Any

import torch

from torch_vk._aliases.names import renamed
from torch_vk._aliases.patching import Function, renaming, wrap


def _renamed(value: Any) -> Any:
    return "vk" if isinstance(value, str) and value.startswith("cuda") else renamed(value)


def _renaming(function: Function) -> Function:
    return renaming(function, _renamed)


def _vk_by_default(function: Function) -> Function:
    """These functions mean CUDA when they are given no device."""

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        if "device_type" not in keywords and not (arguments and isinstance(arguments[0], str)):
            arguments = ("vk", *arguments)
        return function(*arguments, **keywords)

    return _renaming(wrapper)


def _scaling_on_vk(initialize: Function) -> Function:
    @functools.wraps(initialize)
    def wrapper(self: Any, device: str = "cuda", *arguments: Any, **keywords: Any) -> None:
        initialize(self, _renamed(device), *arguments, **keywords)

    return wrapper


def redirect_autocast() -> None:
    for name in ("is_autocast_enabled", "set_autocast_enabled"):
        wrap(torch, name, _vk_by_default)
    for name in ("get_autocast_dtype", "set_autocast_dtype"):
        wrap(torch, name, _renaming)
    wrap(torch, "get_autocast_gpu_dtype", lambda _: lambda: torch.get_autocast_dtype("vk"))
    wrap(torch, "set_autocast_gpu_dtype", lambda _: lambda to: torch.set_autocast_dtype("vk", to))
    for name in ("custom_fwd", "custom_bwd", "is_autocast_available"):
        wrap(torch.amp, name, _renaming)
    wrap(torch.autocast, "__init__", _renaming)
    wrap(torch.amp.GradScaler, "__init__", _scaling_on_vk)
