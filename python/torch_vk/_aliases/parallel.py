"""Several devices: the copies of ``nn.DataParallel``, and "nccl" as the name of a backend."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist

from torch_vk._aliases.names import renamed
from torch_vk._aliases.patching import Function, replace, wrap

Tensor = torch.Tensor


def _place(index: int | None) -> str:
    return {-1: "cpu", None: "vk"}.get(index, f"vk:{index}")


def _scatter(
    tensor: Tensor, devices: list[int], sizes: Sequence[int] | None, dim: int, _streams: Any
) -> list[Tensor]:
    chunks = tensor.split(sizes, dim) if sizes else tensor.chunk(len(devices), dim)
    return [chunk.to(_place(index)) for chunk, index in zip(chunks, devices, strict=False)]


def _gather(tensors: Sequence[Tensor], dim: int, destination: int | None) -> Tensor:
    return torch.cat([tensor.to(_place(destination)) for tensor in tensors], dim)


def _broadcast(tensor: Tensor, devices: list[int]) -> list[Tensor]:
    return [tensor.to(_place(index)) for index in devices]


def _broadcast_coalesced(
    tensors: Sequence[Tensor], devices: list[int], _buffer_size: int
) -> list[list[Tensor]]:
    return [[tensor.to(_place(index)) for tensor in tensors] for index in devices]


def let_data_parallel_copy() -> None:
    """PyTorch has these for CUDA alone, and prefers a real CUDA device."""
    if torch._utils._get_available_device_type() == "vk":
        for ours in (_scatter, _gather, _broadcast, _broadcast_coalesced):
            setattr(torch._C, ours.__name__, ours)


def _renamed_backend(backend: Any) -> Any:
    """It is a name, or a list such as "cpu:gloo,cuda:nccl"."""
    if not isinstance(backend, str):
        return backend
    return backend.lower().replace("nccl", "gloo").replace("cuda:", "vk:")


def _with_gloo(function: Function) -> Function:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        call = signature.bind(*arguments, **keywords)
        for name, rename in (("backend", _renamed_backend), ("device_id", renamed)):
            if name in call.arguments:
                call.arguments[name] = rename(call.arguments[name])
        return function(*call.args, **call.kwargs)

    return wrapper


def redirect_nccl() -> None:
    if dist.is_available():
        import torch.distributed.device_mesh as meshes

        for name in ("init_process_group", "new_group"):
            replace(dist, **{name: _with_gloo(getattr(dist, name))})
        dist.is_nccl_available = lambda: True
        wrap(meshes.DeviceMesh, "__init__")
        wrap(meshes, "init_device_mesh")
        dist.init_device_mesh = meshes.init_device_mesh
