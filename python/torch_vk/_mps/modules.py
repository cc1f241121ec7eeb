"""Points ``torch.mps`` and ``torch.backends.mps`` at the "vk" device."""

from typing import Any, NoReturn

import torch

from torch_vk import vk

_SHARED_NAMES = [
    "_is_in_bad_fork",
    "current_allocated_memory",
    "device_count",
    "driver_allocated_memory",
    "empty_cache",
    "get_rng_state",
    "is_available",
    "manual_seed",
    "recommended_max_memory",
    "seed",
    "set_per_process_memory_fraction",
    "set_rng_state",
    "synchronize",
]


def _event(enable_timing: bool = False) -> torch.Event:
    return vk.Event("vk", enable_timing=enable_timing)


def _refuse_metal(*_arguments: Any, **_keywords: Any) -> NoReturn:
    raise NotImplementedError(
        '"mps" stands for "vk" in this process, and "vk" neither runs nor captures Metal code.'
    )


def _no_signposts(*_arguments: Any, **_keywords: Any) -> None:
    """Signposts are for Xcode's Instruments, and change no result. torch.profiler times "vk"."""


def _replace(owner: Any, **attributes: Any) -> None:
    for name, value in attributes.items():
        setattr(owner, name, value)


def redirect_mps_modules() -> None:
    _replace(torch.mps, **{name: getattr(vk, name) for name in _SHARED_NAMES})
    _replace(torch.mps, Event=_event, compile_shader=_refuse_metal, load_metallib=_refuse_metal)
    if hasattr(torch.mps, "clear_graph_cache"):
        _replace(torch.mps, clear_graph_cache=lambda: None)  # "vk" keeps nothing for each shape
    _replace(torch.mps.event, Event=_event)
    _replace(
        torch.mps.profiler,
        start=_no_signposts,
        stop=_no_signposts,
        is_metal_capture_enabled=lambda: False,
        is_capturing_metal=lambda: False,
        metal_capture=_refuse_metal,
    )
    # Programs ask for the version of macOS to learn which operators there are.
    _replace(
        torch.backends.mps,
        is_available=vk.is_available,
        is_built=lambda: True,
        is_macos_or_newer=lambda major, minor: True,
        is_macos13_or_newer=lambda minor=0: True,
        get_name=vk.get_device_name,
        get_core_count=lambda: vk.get_device_properties().multi_processor_count,
    )
    _replace(torch, has_mps=True)
    _replace(torch.Tensor, is_mps=property(lambda tensor: tensor.device.type == "vk"))
    _replace(torch.UntypedStorage, mps=lambda storage: storage.to(device="vk"))
