"""safetensors checks a device's name in Rust, against a list without "vk"."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from wrapt import CallableObjectProxy, ObjectProxy

from torch_vk._aliases.names import renamed


class _Slice(ObjectProxy):  # type: ignore[type-arg]
    def __init__(self, on_host: Any, device: torch.device) -> None:
        super().__init__(on_host)
        self._self_device = device

    def __getitem__(self, index: Any) -> Any:
        return self.__wrapped__[index].to(self._self_device)


class _File(ObjectProxy):  # type: ignore[type-arg]
    """A file that is mapped on the host, and uploads each tensor that is read."""

    def __init__(self, on_host: Any, device: torch.device) -> None:
        super().__init__(on_host)
        self._self_device = device

    def __enter__(self) -> "_File":
        self.__wrapped__.__enter__()
        return self

    def get_tensor(self, name: str) -> Any:
        return self.__wrapped__.get_tensor(name).to(self._self_device)

    def get_tensors(self) -> dict[str, torch.Tensor]:
        return {name: self.get_tensor(name) for name in self.offset_keys()}

    def get_slice(self, name: str) -> _Slice:
        return _Slice(self.__wrapped__.get_slice(name), self._self_device)


def _vk_device(device: Any) -> torch.device | None:
    if isinstance(device, int):
        device = f"cuda:{device}"  # as safetensors reads it
    name = str(renamed(device))
    return torch.device(name) if name.partition(":")[0] == "vk" else None


class _Opener(CallableObjectProxy):  # type: ignore[type-arg]
    def __call__(self, filename: Any, framework: str, device: Any = "cpu", **options: Any) -> Any:
        place = _vk_device(device) if framework in ("pt", "torch", "pytorch") else None
        file = self.__wrapped__(filename, framework, "cpu" if place else device, **options)
        return _File(file, place) if place else file


def _open_onto_vk(safetensors: ModuleType) -> None:
    original = safetensors.safe_open
    opener = _Opener(original)
    # Libraries that were imported before torch_vk have taken the class by now.
    for module in list(sys.modules.values()):
        if isinstance(module, ModuleType) and vars(module).get("safe_open") is original:
            vars(module)["safe_open"] = opener


HOOKS: dict[str, Callable[[ModuleType], None]] = {"safetensors": _open_onto_vk}
