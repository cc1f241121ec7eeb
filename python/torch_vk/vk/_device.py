"""Finding, choosing and opening devices."""

import functools
import os
import sys
from dataclasses import dataclass

import torch
from torch.types import Device

from torch_vk._faults import watch_exit_of_child
from torch_vk._library import native
from torch_vk._usage import note_use_by_child


@dataclass(frozen=True)
class DeviceProperties:
    """What a device is and can do. Sizes are in bytes."""

    name: str
    driver: str
    is_software: bool
    total_memory: int
    recommended_memory: int
    max_buffer_size: int
    multi_processor_count: int
    subgroup_size: int
    min_subgroup_size: int
    max_subgroup_size: int
    has_subgroup_arithmetic: bool
    max_threads_per_block: int
    shared_memory_per_block: int
    has_unified_memory: bool
    has_float_atomics: bool
    preserves_nan: bool
    has_float64: bool
    has_float16_matrices: bool
    has_bfloat16_matrices: bool


def index_of(device: Device) -> int:
    """The index that ``device`` names, or the current one if it names none. Opens nothing."""
    if isinstance(device, str | torch.device):
        # Without a driver, PyTorch does not know the name. Under an alias, this renames it.
        device = None if device == "vk" else torch.device(device)
    if isinstance(device, torch.device):
        if device.type != "vk":
            raise ValueError(f'Expected a "vk" device, but got "{device}"')
        device = device.index
    if device is None:
        return current_device()
    if not isinstance(device, int):
        raise TypeError(f"Expected a device, its name or its index, but got {device!r}")
    return device


def existing_index_of(device: Device) -> int:
    """Like ``index_of``, but raises if there is no such device."""
    index = index_of(device)
    if not 0 <= index < device_count():
        init()  # With no device at all, this says what to install.
        raise RuntimeError(f"Invalid device index vk:{index}; the device count is {device_count()}")
    return index


def device_count() -> int:
    """The number of usable devices, which is 0 without a driver."""
    return int(native.device_count())


def is_available() -> bool:
    """Whether there is a usable device."""
    return device_count() > 0


def is_initialized() -> bool:
    """Whether this process has opened a device."""
    return bool(native.is_initialized())


def init() -> None:
    """Opens the current device, as its first use would, or raises with what to install."""
    native.init()
    _follow_watermark_of_mps()
    watch_exit_of_child()
    note_use_by_child()
    _announce_software_driver()


@functools.cache
def _follow_watermark_of_mps() -> None:
    ratio = os.environ.get("PYTORCH_MPS_HIGH_WATERMARK_RATIO")
    if ratio and os.environ.get("TORCH_VK_ALIAS_MPS") == "1":
        torch.vk.set_per_process_memory_fraction(float(ratio))  # type: ignore[attr-defined]


@functools.cache
def _announce_software_driver() -> None:
    properties = get_device_properties()
    if properties.is_software:
        print(
            f'torch-vk: "vk" is the software driver {properties.name}, which is slow: no GPU is '
            f"in use.{native.rejected_devices()}",
            file=sys.stderr,
        )


def current_device() -> int:
    """The index of the device that a bare ``"vk"`` means in this thread."""
    return int(native.current_device())


def set_device(device: Device) -> None:
    """Makes ``device`` current in this thread. A negative index does nothing."""
    if index_of(device) >= 0:
        torch.accelerator.set_device_index(existing_index_of(device))


class device(torch.accelerator.device_index):
    """A context in which ``device`` is current. ``None`` or a negative index does nothing."""

    def __init__(self, device: Device) -> None:
        keep = device is None or index_of(device) < 0
        super().__init__(None if keep else existing_index_of(device))


def get_device_properties(device: Device = None) -> DeviceProperties:
    """Describes ``device``, by default the current one."""
    return DeviceProperties(**native.device_properties(existing_index_of(device)))


def get_device_name(device: Device = None) -> str:
    """The name that the driver gives ``device``."""
    return get_device_properties(device).name


def synchronize(device: Device = None) -> None:
    """Waits for all work on ``device``, and raises a late error that this thread is still owed."""
    torch.accelerator.synchronize(existing_index_of(device))
