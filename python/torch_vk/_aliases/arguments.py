"""Renames an alias wherever PyTorch takes a device.

Only the callables that have a device parameter are wrapped. A torch function mode would be less
code, but would slow down every operator.
"""

from functools import partial
from typing import Any

import torch
from torch.utils._device import _device_constructors

from torch_vk._aliases.names import renamed
from torch_vk._aliases.patching import renaming, stand_in, wrap

_CLASSES = ["device", "Event", "Generator", "Stream"]
_FACTORIES_WITHOUT_SCHEMA = ["asarray", "as_tensor", "from_dlpack", "new", "tensor", "new_tensor"]
_DEVICE_BY_POSITION = ["is_pinned", "pin_memory", "to"]


def _factory_names() -> set[str]:
    names = set(_FACTORIES_WITHOUT_SCHEMA)
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, name = schema.name.partition("::")
        if namespace == "aten" and any(a.name == "device" for a in schema.arguments):
            names.add(name)
    return {name for name in names if not name.startswith("_")} - {*_DEVICE_BY_POSITION, *_CLASSES}


def _restore_storage(storage: Any, location: str) -> Any:
    if renamed(location) != location:
        return torch.serialization.default_restore_location(storage, renamed(location))
    return None


def redirect_device_arguments() -> None:
    _device_constructors()  # It remembers the functions that set_default_device() will be shown.
    for name in _factory_names():
        places = [(torch, name), (torch.Tensor, name), (torch.fft, name.removeprefix("fft_"))]
        for owner, attribute in places:
            if callable(getattr(owner, attribute, None)):
                wrap(owner, attribute, partial(renaming, by_position=False))
    for name in _CLASSES:
        original = getattr(torch, name)
        setattr(torch, name, stand_in(original, renaming(original)))
    for name in _DEVICE_BY_POSITION:
        wrap(torch.Tensor, name)
    wrap(torch.nn.Module, "to")

    first = 15  # PyTorch's own entries for CUDA and MPS have the priorities 20 and 21
    torch.serialization.register_package(first, lambda _: None, _restore_storage)
