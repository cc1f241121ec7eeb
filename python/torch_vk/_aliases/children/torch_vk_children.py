"""The PyTorch plug-in that carries the aliases into child processes.

Its metadata is an egg-info, since a wheel leaves out any dist-info but its own.
"""

import importlib
import importlib.util
import sys


def load() -> None:
    # A child may be another installation of Python, without torch_vk.
    if "torch_vk" not in sys.modules and importlib.util.find_spec("torch_vk"):
        importlib.import_module("torch_vk")
