"""DLPack on "vk", which it calls an extension device. Only this library can use such a pointer."""

import enum
import functools
from typing import Any

import torch
from torch.overrides import has_torch_function_unary
from torch.utils.dlpack import DLDeviceType

from torch_vk._library import native


def exchange_through_dlpack() -> None:
    """Names the device in exports, and refuses imports from another library's extension device."""
    device_of = torch.Tensor.__dlpack_device__
    from_capsule = torch._C._from_dlpack

    # PyTorch's own knows an add-on device only by the name that it has before it is renamed.
    @functools.wraps(device_of)
    def dlpack_device(self: torch.Tensor) -> tuple[enum.IntEnum, int]:
        if has_torch_function_unary(self) or self.device.type != "vk":
            return device_of(self)
        return DLDeviceType.kDLExtDev, self.device.index

    @functools.wraps(from_capsule)
    def from_dlpack(capsule: Any) -> torch.Tensor:
        tensor = from_capsule(capsule)
        if tensor.device.type == "vk" and tensor.numel() > 0:
            try:
                native.check_address(tensor.data_ptr(), tensor.device.index)
            except RuntimeError as error:
                raise BufferError(
                    'This DLPack tensor is on an extension device, but not in the memory of "vk". '
                    "Have its library copy it to the CPU."
                ) from error
        return tensor

    torch.Tensor.__dlpack_device__ = dlpack_device  # type: ignore[method-assign]
    torch._C._from_dlpack = from_dlpack  # type: ignore[assignment]
