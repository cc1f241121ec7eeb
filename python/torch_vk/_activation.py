"""Makes "vk" the process's accelerator. This cannot be undone, and opens no driver."""

import atexit
import sys
import warnings
from types import ModuleType

import torch

from torch_vk._library import native
from torch_vk._profiler import use_device_clock


def _usable_accelerator() -> str | None:
    # Where it can, CUDA counts devices without initialising itself, unlike in is_available().
    if torch.cuda.device_count() > 0:
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    if torch.xpu.device_count() > 0:
        return "xpu"
    return None


def activate(device_module: ModuleType) -> None:
    if displaced := _usable_accelerator():
        warnings.warn(
            f'Importing torch_vk makes "vk" the accelerator of this process in place of '
            f'"{displaced}": backward passes on "{displaced}" will fail, and pinned memory and '
            'torch.accelerator now belong to "vk".',
            stacklevel=3,
        )
    torch.utils.rename_privateuse1_backend("vk")
    torch._register_device_module("vk", device_module)
    sys.modules["torch.vk"] = device_module
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    use_device_clock()
    atexit.register(native.drain)
