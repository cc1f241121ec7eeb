"""Importing this package gives PyTorch the device ``"vk"`` and the module ``torch.vk``."""

from torch_vk import _activation, vk

__all__ = ["vk"]

_activation.activate(vk)
