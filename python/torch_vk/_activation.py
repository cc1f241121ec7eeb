"""Makes "vk" the process's accelerator. This cannot be undone, and opens no driver."""

import atexit
import os
import sys
import threading
import warnings
from types import ModuleType

import torch

from torch_vk import _faults, _mps, _storage
from torch_vk._compile import run_graphs_as_captured
from torch_vk._library import native
from torch_vk._profiler import use_device_clock


def _usable_accelerator() -> str | None:
    # Where it can, CUDA counts devices without initialising itself, unlike in is_available().
    if torch.cuda.device_count() > 0:
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    if torch.xpu.device_count() > 0:
        return "xpu"
    return None


def _means_to_replace_mps() -> bool:
    return _mps.is_requested() or (sys.argv[:1] == ["-m"] and "torch_vk" in sys.orig_argv)


def _let_signals_interrupt_waits() -> None:
    """See src/backend/signals.cpp. Python runs signal handlers in its main thread only."""
    torch.library.impl("torch_vk::run_signal_handlers", "cpu", lambda: None)
    if threading.current_thread() is threading.main_thread():
        native.handle_signals_in_this_thread(True)
        atexit.register(native.handle_signals_in_this_thread, False)


def _let_gloo_serve() -> None:
    """See src/ops/distributed/."""
    if torch.distributed.is_available():
        torch.distributed.Backend.default_device_backend_map["vk"] = "gloo"
        torch.distributed.Backend.backend_capability["gloo"].append("vk")


def activate(device_module: ModuleType) -> None:
    displaced = _usable_accelerator()
    if displaced and not (displaced == "mps" and _means_to_replace_mps()):
        warnings.warn(
            f'Importing torch_vk makes "vk" the accelerator of this process in place of '
            f'"{displaced}": backward passes on "{displaced}" will fail, and pinned memory and '
            'torch.accelerator now belong to "vk".',
            stacklevel=3,
        )
    torch.utils.rename_privateuse1_backend("vk")
    torch._register_device_module("vk", device_module)
    sys.modules["torch.vk"] = device_module
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    use_device_clock()
    run_graphs_as_captured()
    _let_gloo_serve()
    _faults.protect_optimizers()
    _storage.swap_bytes_on_device()
    # Handing each backward pass to another thread and back costs a third of a small training step.
    torch.autograd.set_multithreading_enabled(False)
    # Transformers would look for downloadable kernels, and refuse a device that has none.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    atexit.register(native.drain)
    _let_signals_interrupt_waits()
