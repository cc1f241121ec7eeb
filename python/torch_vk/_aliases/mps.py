"""Points ``torch.mps`` and ``torch.backends.mps`` at the "vk" device."""

from typing import Any, NoReturn

import torch

from torch_vk import vk
from torch_vk._aliases.patching import replace
from torch_vk._aliases.shared import Event, counterparts, for_programs, ignore


def _refuse_metal(*_arguments: Any, **_keywords: Any) -> NoReturn:
    raise NotImplementedError(
        '"mps" stands for "vk" in this process, and "vk" neither runs nor captures Metal code.'
    )


def redirect_mps() -> None:
    is_available = for_programs(vk.is_available, False)
    replace(torch.mps, **counterparts(torch.mps))
    replace(torch.mps, compile_shader=_refuse_metal, load_metallib=_refuse_metal)
    replace(torch.mps, is_available=is_available, Event=Event)
    if hasattr(torch.mps, "clear_graph_cache"):
        replace(torch.mps, clear_graph_cache=ignore)  # "vk" keeps nothing for each shape
    replace(
        torch.mps.profiler,
        start=ignore,
        stop=ignore,
        is_metal_capture_enabled=lambda: False,
        is_capturing_metal=lambda: False,
        metal_capture=_refuse_metal,
    )
    # Programs ask for the version of macOS to learn which operators there are.
    replace(
        torch.backends.mps,
        is_available=is_available,
        is_built=lambda: True,
        is_macos_or_newer=lambda major, minor: True,
        is_macos13_or_newer=lambda minor=0: True,
        get_name=vk.get_device_name,
        get_core_count=lambda: vk.get_device_properties().multi_processor_count,
    )
    vars(torch)["has_mps"] = True
    torch.UntypedStorage.mps = lambda self: self.to(device="vk")  # type: ignore[method-assign]
