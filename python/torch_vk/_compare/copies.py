"""Copies of a call's arguments."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only


def tensors_in(tree: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def names_vk(value: Any) -> bool:
    device = value.device if isinstance(value, Tensor) else value
    return isinstance(device, torch.device) and device.type == "vk"


def copied(tree: Any, device_for: Callable[[Tensor], torch.device | str]) -> Any:
    """Keeps strides, offsets, the lazy bits and which tensors share memory."""
    storages: dict[int, torch.UntypedStorage] = {}

    def copy(tensor: Tensor) -> Tensor:
        source, device = tensor.untyped_storage(), device_for(tensor)
        if source._cdata not in storages:
            content = tensor.new_empty(0, dtype=torch.uint8).set_(source)
            storages[source._cdata] = content.to(device, copy=True).untyped_storage()
        result = torch.empty(0, dtype=tensor.dtype, device=device)
        result.set_(storages[source._cdata], tensor.storage_offset(), tensor.shape, tensor.stride())
        result = result.conj() if tensor.is_conj() else result
        result = result._neg_view() if tensor.is_neg() else result
        return result.detach().requires_grad_(tensor.requires_grad)

    return tree_map_only(Tensor, copy, tree)


def on_cpu(tree: Any) -> Any:
    """With devices among the arguments renamed too."""
    return tree_map(
        lambda leaf: torch.device("cpu") if names_vk(leaf) else leaf, copied(tree, lambda _: "cpu")
    )


def placed_like(tree: Any, model: Any) -> Any:
    """Undoes ``on_cpu(model)``."""
    pairs = zip(tensors_in(tree), tensors_in(model), strict=True)
    devices = {id(tensor): original.device for tensor, original in pairs}
    return tree_map(
        lambda leaf, original: leaf if isinstance(leaf, Tensor) else original,
        copied(tree, lambda tensor: devices[id(tensor)]),
        model,
    )
