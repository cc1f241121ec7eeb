"""``torch.vk``: devices, streams, memory and random numbers, named as in mps and cuda."""

import torch

from torch_vk._library import native
from torch_vk.vk import memory
from torch_vk.vk._device import (
    DeviceProperties,
    current_device,
    device,
    device_count,
    get_device_name,
    get_device_properties,
    init,
    is_available,
    is_initialized,
    set_device,
    synchronize,
)
from torch_vk.vk._graphed_callables import make_graphed_callables
from torch_vk.vk._graphs import Graph, graph, graph_pool_handle, is_current_stream_capturing
from torch_vk.vk._random import (
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    manual_seed,
    manual_seed_all,
    seed,
    seed_all,
    set_rng_state,
    set_rng_state_all,
)
from torch_vk.vk._shader import compile_shader
from torch_vk.vk._streams import Event, Stream, current_stream, default_stream, set_stream, stream
from torch_vk.vk.memory import (
    current_allocated_memory,
    driver_allocated_memory,
    empty_cache,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_snapshot,
    memory_stats,
    memory_stats_as_nested_dict,
    memory_summary,
    recommended_max_memory,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
    set_per_process_memory_fraction,
)

__all__ = [
    "DeviceProperties",
    "Event",
    "Graph",
    "Stream",
    "compile_shader",
    "current_allocated_memory",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "driver_allocated_memory",
    "empty_cache",
    "fallbacks",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "get_rng_state_all",
    "graph",
    "graph_pool_handle",
    "init",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "make_graphed_callables",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory",
    "memory_allocated",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "recommended_max_memory",
    "reset_accumulated_memory_stats",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_per_process_memory_fraction",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "synchronize",
]


def fallbacks() -> dict[str, int]:
    """How often each operator has been computed on the CPU in this process."""
    return dict(native.fallbacks())


def get_amp_supported_dtype() -> list[torch.dtype]:
    """The dtypes that ``torch.autocast("vk")`` accepts."""
    return [torch.float16, torch.bfloat16]


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Every device computes bfloat16; only some have matrix hardware for it."""
    return including_emulation or get_device_properties().has_bfloat16_matrices


# PyTorch looks up what follows by name.
_lazy_init = init


def _is_in_bad_fork() -> bool:
    return bool(native.in_forked_child())


def __getattr__(name: str) -> bool:
    if name == "_initialized":  # Without it, activation checkpoints do not replay random numbers.
        return is_initialized()
    raise AttributeError(f"module 'torch.vk' has no attribute {name!r}")
