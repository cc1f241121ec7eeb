"""Importing this package gives PyTorch the device ``"vk"`` and the module ``torch.vk``."""

import os
import sys

# Or macOS stops work that holds up the display. Metal reads it once, maybe for PyTorch's own "mps".
if sys.platform == "darwin":
    os.environ.setdefault("AGX_RELAX_CDM_CTXSTORE_TIMEOUT", "1")

from torch_vk import _activation, _aliases, vk
from torch_vk._aliases import alias_cuda, alias_mps
from torch_vk._compare import MismatchError, compare_with_cpu
from torch_vk._library import cmake_prefix_path

__all__ = [
    "MismatchError",
    "alias_cuda",
    "alias_mps",
    "cmake_prefix_path",
    "compare_with_cpu",
    "vk",
]

_activation.activate(vk)
for _name in _aliases.requested():
    _aliases.alias(_name)
