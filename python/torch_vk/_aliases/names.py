"""Which names mean "vk", and to whom."""

import sys
from typing import Any

import torch

Device = torch.device  # the real class, for which the aliases give programs a stand-in

enabled: set[str] = set()
_used: set[str] = set()


def answers_to(name: object) -> bool:
    """Whether "vk" says that it is ``name``.

    Libraries give up precision or speed for "mps", so a program for CUDA is spared that name.
    """
    if name == "mps" and "cuda" in enabled:
        return name in _used
    return name == "vk" or name in enabled


def asked_by_pytorch() -> bool:
    """Whether our caller's caller is PyTorch itself, which would go on to a backend's C++."""
    module = str(sys._getframe(2).f_globals.get("__name__"))
    return module.partition(".")[0] in ("torch", "torch_vk")


class DeviceType(str):
    """The type of a "vk" device, as a program sees it. It also equals the aliases."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and answers_to(str(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __contains__(self, part: str) -> bool:  # type: ignore[override]
        return self == part or super().__contains__(part)

    def startswith(self, prefix: Any, *span: Any) -> bool:
        prefixes = prefix if isinstance(prefix, tuple) else (prefix,)
        return self in prefixes or super().startswith(prefix, *span)

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, ("vk",)


def renamed(value: Any) -> Any:
    """The "vk" counterpart of an aliased device or device name; anything else as it is."""
    if isinstance(value, str):
        value = str(value) if type(value) is DeviceType else value
        name, colon, index = value.partition(":")
        if name in enabled:
            _used.add(name)
            return f"vk{colon}{index}"
    elif type(value) is Device and value.type in enabled:
        _used.add(value.type)
        return Device("vk", value.index)
    return value
