"""Eager flex attention is PyTorch's own, which stores all scores. _inductor/flex.py fuses it."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

_AUTOCAST = torch._C.DispatchKey.AutocastPrivateUse1  # type: ignore[attr-defined]


def _under_autocast(query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> Any:
    dtype = torch.get_autocast_dtype("vk")
    operands = [x if x.dtype == torch.float64 else x.to(dtype) for x in (query, key, value)]
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(_AUTOCAST)):
        return torch.ops.higher_order.flex_attention(*operands, *rest)


def accept_device(module: ModuleType) -> None:
    validate = module._validate_device

    def unless_on_vk(query: Tensor, key: Tensor, value: Tensor) -> None:
        if query.device.type != "vk":
            validate(query, key, value)

    vars(module)["_validate_device"] = unless_on_vk
    torch.ops.higher_order.flex_attention.py_impl(_AUTOCAST)(_under_autocast)
