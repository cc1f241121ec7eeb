"""``torch.vk.memory``: the allocator's statistics, history and controls. Sizes are in bytes."""

from types import FunctionType
from typing import Any

import torch
from torch.cuda.memory import memory_summary as _cuda_summary
from torch.types import Device

from torch_vk._library import native
from torch_vk.vk._device import existing_index_of, get_device_properties, init, is_initialized
from torch_vk.vk._memory_history import _dump_snapshot as _dump_snapshot
from torch_vk.vk._memory_history import _record_memory_history as _record_memory_history
from torch_vk.vk._memory_history import _snapshot as _snapshot
from torch_vk.vk._memory_history import memory_snapshot as memory_snapshot


def empty_cache() -> None:
    """Returns to the driver the blocks that no tensor uses."""
    if is_initialized():
        torch.accelerator.empty_cache()


def memory_stats(device: Device = None) -> dict[str, Any]:
    """The allocator's counters, under ``torch.cuda``'s keys. Empty before the first use."""
    return torch.accelerator.memory_stats(existing_index_of(device)) if is_initialized() else {}


def memory_stats_as_nested_dict(device: Device = None) -> dict[str, Any]:
    """``memory_stats``, with a level for each part of a key."""
    return (
        torch._C._accelerator_getDeviceStats(existing_index_of(device)) if is_initialized() else {}
    )


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    """``memory_stats`` as the table that ``torch.cuda`` prints."""
    init()
    # PyTorch's function, with our statistics in place of the ones that it looks up by name.
    names = {"memory_stats": memory_stats, "_get_device_index": lambda index, optional: index}
    tabulate = FunctionType(_cuda_summary.__code__, _cuda_summary.__globals__ | names)
    table: str = tabulate(existing_index_of(device), abbreviated)
    return table.replace("CUDA", '"vk"').replace("cudaMalloc", "allocation")


def memory_allocated(device: Device = None) -> int:
    """The memory that tensors occupy."""
    return int(memory_stats(device).get("allocated_bytes.all.current", 0))


def max_memory_allocated(device: Device = None) -> int:
    """The peak of ``memory_allocated``."""
    return int(memory_stats(device).get("allocated_bytes.all.peak", 0))


def memory_reserved(device: Device = None) -> int:
    """The memory that the allocator holds, occupied or cached."""
    return int(memory_stats(device).get("reserved_bytes.all.current", 0))


def max_memory_reserved(device: Device = None) -> int:
    """The peak of ``memory_reserved``."""
    return int(memory_stats(device).get("reserved_bytes.all.peak", 0))


def reset_peak_memory_stats(device: Device = None) -> None:
    """Lowers each peak to the current value."""
    if is_initialized():
        torch.accelerator.reset_peak_memory_stats(existing_index_of(device))


def reset_accumulated_memory_stats(device: Device = None) -> None:
    """Zeroes the running totals of allocations, frees, retries and failures."""
    if is_initialized():
        torch.accelerator.reset_accumulated_memory_stats(existing_index_of(device))


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The free and the total memory of ``device``."""
    init()
    return torch.accelerator.get_memory_info(existing_index_of(device))


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    """Caps ``memory_reserved`` at ``fraction`` of ``recommended_max_memory``.

    The range is 0 to 2, and 0 lifts the cap, as in ``torch.mps``. That, and more than 1, let
    the allocator pass the driver's budget.
    """
    if not 0 <= fraction <= 2:
        raise ValueError(f"The memory fraction must be between 0 and 2, but is {fraction}")
    native.set_memory_fraction(float(fraction), existing_index_of(device))


def current_allocated_memory() -> int:
    """``torch.mps``'s name for ``memory_allocated``."""
    return memory_allocated()


def driver_allocated_memory() -> int:
    """``torch.mps``'s name for ``memory_reserved``."""
    return memory_reserved()


def recommended_max_memory() -> int:
    """The memory that the current device offers. On a Mac, that is Metal's working set."""
    return get_device_properties().recommended_memory
