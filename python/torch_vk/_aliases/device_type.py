"""Lets a "vk" device say that it is the one that the program asked for."""

import ctypes
import gc
from types import ModuleType
from typing import Any

import torch
from wrapt import register_post_import_hook

from torch_vk._aliases.names import Device, DeviceType, answers_to, asked_by_pytorch

_VK = DeviceType("vk")
_real_type = vars(Device)["type"].__get__


def _type(device: torch.device) -> str:
    name: str = _real_type(device)
    return _VK if name == "vk" and not asked_by_pytorch() else name


def _is_on(name: str) -> property:
    def is_on(tensor: Any) -> bool:
        real = _real_type(tensor.device)
        return bool(real == name or (real == "vk" and answers_to(name) and not asked_by_pytorch()))

    return property(is_on)


def _show_dynamo_a_constant(utilities: ModuleType) -> None:
    utilities.common_constant_types.add(DeviceType)


def let_devices_answer_to_aliases() -> None:
    # C++ accepts no other class as a device, and this one refuses setattr().
    (attributes,) = gc.get_referents(vars(Device))
    attributes["type"] = property(_type)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(Device))
    for name in ("cuda", "mps"):
        setattr(torch.Tensor, f"is_{name}", _is_on(name))
    register_post_import_hook(_show_dynamo_a_constant, "torch._dynamo.utils")
