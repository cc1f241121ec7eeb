"""Gloo as the backend of "vk" in torch.distributed. See src/ops/distributed/."""

import functools
from typing import Any

import torch


def _serve_cpu_too() -> None:
    """With no backend named, PyTorch would make a group for the accelerator alone."""
    from torch.distributed import Backend, BackendConfig

    initialize = BackendConfig.__init__

    @functools.wraps(initialize)
    def with_cpu(self: BackendConfig, backend: Backend) -> None:
        initialize(self, backend)
        if self.device_backend_map == {"vk": Backend.GLOO}:
            self.device_backend_map = dict.fromkeys(["cpu", "vk"], Backend(Backend.GLOO))

    BackendConfig.__init__ = with_cpu  # type: ignore[method-assign]


def _leave_groups_unbound() -> None:
    """From a group with a device_id, PyTorch would split subgroups off as only NCCL can."""
    c10d = torch.distributed.distributed_c10d
    make_group = c10d._new_process_group_helper

    @functools.wraps(make_group)
    def unbound(*arguments: Any, device_id: torch.device | None = None, **keywords: Any) -> Any:
        if device_id is not None and device_id.type != "vk":
            keywords["device_id"] = device_id
        return make_group(*arguments, **keywords)

    c10d._new_process_group_helper = unbound


def let_gloo_serve() -> None:
    """Makes Gloo the default for "vk", in groups that take CPU tensors too."""
    if torch.distributed.is_available():
        torch.distributed.Backend.default_device_backend_map["vk"] = "gloo"
        torch.distributed.Backend.backend_capability["gloo"].append("vk")
        _serve_cpu_too()
        _leave_groups_unbound()
