"""``torch.cuda.FloatTensor`` and its like, by which older programs name the device."""

import functools
from typing import Any

import torch

from torch_vk._aliases.patching import Function, wrap

_PREFIX = "torch.cuda."
_KINDS = ["BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short"]


class _TensorType(type):
    dtype: torch.dtype
    layout = torch.strided
    is_cuda = True
    is_sparse = False

    def __call__(cls, *arguments: Any, device: Any = "vk") -> torch.Tensor:
        return torch.empty(0, dtype=cls.dtype, device=device).new(*arguments)

    def __instancecheck__(cls, instance: object) -> bool:
        is_tensor = isinstance(instance, torch.Tensor)
        return is_tensor and instance.device.type == "vk" and instance.dtype == cls.dtype  # type: ignore[attr-defined]


def _resolved(kind: Any) -> Any:
    if isinstance(kind, str) and kind.startswith(_PREFIX):
        return getattr(torch.cuda, kind.removeprefix(_PREFIX), kind)
    return kind


def _converting(convert: Function) -> Function:
    @functools.wraps(convert)
    def wrapper(
        self: torch.Tensor, dtype: Any = None, non_blocking: bool = False, **rest: Any
    ) -> Any:
        kind = _resolved(dtype)
        if isinstance(kind, _TensorType):
            place = self.device if self.device.type == "vk" else "vk"
            return self.to(place, kind.dtype, non_blocking, **rest)
        if dtype is None:
            return convert(self).replace("torch.vk.", _PREFIX)
        return convert(self, dtype, non_blocking, **rest)

    return wrapper


def _setting_default(set_type: Function) -> Function:
    @functools.wraps(set_type)
    def wrapper(kind: Any, /) -> None:
        kind = _resolved(kind)
        if isinstance(kind, _TensorType):
            torch.set_default_dtype(kind.dtype)
            torch.set_default_device("vk")
        else:
            set_type(kind)
            torch.set_default_device(None)

    return wrapper


def redirect_tensor_types() -> None:
    for name in (f"{kind}Tensor" for kind in _KINDS):
        attributes = {"dtype": getattr(torch, name).dtype, "__module__": "torch.cuda"}
        setattr(torch.cuda, name, _TensorType(name, (), attributes))
    wrap(torch.Tensor, "type", _converting)
    wrap(torch, "set_default_tensor_type", _setting_default)
