"""Points ``torch.cuda`` and ``.cuda()`` at the "vk" device, and hides what needs real CUDA."""

import dataclasses
import functools
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NoReturn

import torch
from torch.types import Device

from torch_vk import vk
from torch_vk._aliases.names import renamed
from torch_vk._aliases.parallel import redirect_nccl
from torch_vk._aliases.patching import Function, replace, wrap
from torch_vk._aliases.shared import Event, Stream, counterparts, for_programs, ignore
from torch_vk._aliases.tensor_types import redirect_tensor_types
from torch_vk.vk._device import existing_index_of, index_of

# Libraries use these if they can be imported, and have a portable path for when they cannot.
_HIDDEN_PACKAGES = (
    "apex",
    "causal_conv1d",
    "flash_attn",
    "flash_attn_interface",
    "mamba_ssm",
    "transformer_engine",
    "triton",
    "xformers",
)
_NEEDS_CUDA = 'needs real CUDA, but "cuda" stands for "vk" in this process.'
# Programs test for 8.0 before they use bfloat16, and for more before they use CUDA's own kernels.
_CAPABILITY = (8, 0)
_CUDA_GENERATOR_STATE = struct.Struct("<QQ")  # the seed and the offset


@dataclasses.dataclass(frozen=True)
class _Properties(vk.DeviceProperties):
    warp_size: int
    is_integrated: bool
    major: int = _CAPABILITY[0]
    minor: int = _CAPABILITY[1]
    gcnArchName: str = ""  # Inductor's cache asks for it.


def _get_device_properties(device: Device = None) -> _Properties:
    ours = vk.get_device_properties(device)
    return _Properties(
        **vars(ours), warp_size=ours.subgroup_size, is_integrated=ours.has_unified_memory
    )


def _get_device_capability(device: Device = None) -> tuple[int, int]:
    existing_index_of(device)
    return _CAPABILITY


def _set_rng_state(new_state: torch.Tensor, device: Device = "vk") -> None:
    """Also takes the state in a checkpoint from real CUDA, though it goes on with other numbers."""
    if new_state.dtype == torch.uint8 and new_state.shape == (_CUDA_GENERATOR_STATE.size,):
        seed, offset = _CUDA_GENERATOR_STATE.unpack(bytes(new_state.tolist()))
        new_state = torch.Generator("vk").manual_seed(seed).set_offset(offset).get_state()
    vk.set_rng_state(new_state, device)


def _set_rng_state_all(new_states: list[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        _set_rng_state(state, index)


def _device_of(tensor: torch.Tensor) -> vk.device:
    return vk.device(tensor.device if tensor.device.type == "vk" else None)


def _refuse(*_arguments: Any, **_keywords: Any) -> NoReturn:
    raise NotImplementedError(f"This call {_NEEDS_CUDA}")


def _tensor_to_vk(
    self: torch.Tensor,
    device: Device = None,
    non_blocking: bool = False,
    memory_format: torch.memory_format = torch.preserve_format,
) -> torch.Tensor:
    place = "vk" if device is None else f"vk:{index_of(device)}"
    return self.to(place, non_blocking=non_blocking, memory_format=memory_format)


def _storage_to_vk(self: Any, device: Device = None, non_blocking: bool = False) -> Any:
    return self.to(device=torch.device("vk", index_of(device)), non_blocking=non_blocking)


def _redirect_module() -> None:
    replace(torch.cuda, **counterparts(torch.cuda))
    replace(
        torch.cuda,
        is_available=for_programs(vk.is_available, False),
        is_initialized=for_programs(vk.is_initialized, False),
        device_count=for_programs(vk.device_count, 0),
        get_device_properties=_get_device_properties,
        get_device_capability=_get_device_capability,
        can_device_access_peer=lambda device, peer_device: False,
        device_of=_device_of,
        Event=Event,
        Stream=Stream,
        get_allocator_backend=lambda: "native",
        set_rng_state=_set_rng_state,
        set_rng_state_all=_set_rng_state_all,
        default_generators=tuple(map(vk._random._generator, range(vk.device_count()))),
        ipc_collect=ignore,
        CUDAGraph=vk.Graph,
        _lazy_init=_refuse,  # All else begins with it, in Python and in C++.
    )
    replace(torch.cuda.nccl, version=_refuse)
    replace(torch.backends.cuda, is_built=for_programs(lambda: True, False))


def _profiling_vk(initialize: Function) -> Function:
    @functools.wraps(initialize)
    def wrapper(*arguments: Any, use_cuda: bool = False, **keywords: Any) -> None:
        keywords["use_device"] = "vk" if use_cuda else renamed(keywords.get("use_device"))
        initialize(*arguments, **keywords)

    return wrapper


def _redirect_profilers() -> None:
    activities: Any = torch.profiler.ProfilerActivity
    activities.CUDA = activities.PrivateUse1
    wrap(torch.autograd.profiler.profile, "__init__", _profiling_vk)
    replace(torch.cuda.profiler, start=ignore, stop=ignore)
    marks = ("mark", "range_push", "range_pop", "range_start", "range_end")
    replace(torch.cuda.nvtx, **dict.fromkeys(marks, ignore))
    replace(torch.autograd.profiler, emit_nvtx=lambda *_, **__: nullcontext())
    history = ("_record_memory_history", "_snapshot", "_dump_snapshot")
    replace(torch.cuda.memory, **{name: getattr(vk.memory, name) for name in history})


def _hide_real_cuda() -> None:
    torch.version.cuda = torch.version.hip = None
    for name in _HIDDEN_PACKAGES:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]


@contextmanager
def explaining_hidden_packages() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package in _HIDDEN_PACKAGES and package in sys.modules:
            raise ModuleNotFoundError(f"{package} {_NEEDS_CUDA}", name=error.name) from error
        raise


def redirect_cuda() -> None:
    _redirect_module()
    _redirect_profilers()
    _hide_real_cuda()
    torch.Tensor.cuda = _tensor_to_vk  # type: ignore[method-assign, assignment]
    torch.UntypedStorage.cuda = _storage_to_vk  # type: ignore[method-assign]
    redirect_tensor_types()
    redirect_nccl()
