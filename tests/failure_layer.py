"""Loads the Vulkan layer of tests/layer/, which `./dev test` builds."""

import ctypes
import os
from pathlib import Path

FOLDER = Path(__file__).parents[1] / ".dev" / "build" / "layer"


def load_failure_layer():
    """Must precede the device's first use. Gives inject_failure() of tests/layer/failures.h."""
    paths = [str(FOLDER), *filter(None, [os.environ.get("VK_ADD_LAYER_PATH")])]
    os.environ["VK_ADD_LAYER_PATH"] = os.pathsep.join(paths)
    os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_TORCHVK_failures"
    native = ctypes.CDLL(str(FOLDER / "libfailure_layer.so")).inject_failure
    native.argtypes = [ctypes.c_char_p, ctypes.c_int32, ctypes.c_int64]
    native.restype = ctypes.c_bool

    def inject_failure(function, result, calls):
        assert native(function.encode(), result, calls), f"the layer lacks {function}"

    return inject_failure


def hold_calls(function, hold, on_return=False):
    """Follows load_failure_layer(); see tests/layer/failures.h."""
    layer = ctypes.CDLL(str(FOLDER / "libfailure_layer.so"))
    return layer.hold_calls(function.encode(), ctypes.c_bool(hold), ctypes.c_bool(on_return))


def count_calls(function):
    return ctypes.CDLL(str(FOLDER / "libfailure_layer.so")).count_calls(function.encode())
