"""Importing this package gives PyTorch the device ``"vk"`` and the module ``torch.vk``."""

from torch_vk import _activation, _mps, vk
from torch_vk._compare import MismatchError, compare_with_cpu
from torch_vk._library import cmake_prefix_path
from torch_vk._mps import alias_mps

__all__ = ["MismatchError", "alias_mps", "cmake_prefix_path", "compare_with_cpu", "vk"]

_activation.activate(vk)
if _mps.is_requested():
    alias_mps()
