"""Makes "vk" the process's accelerator. This cannot be undone, and keeps no driver open."""

import atexit
import sys
import threading
import warnings
from types import ModuleType

import torch

from torch_vk import _aliases, _attention, _faults, _inductor, _libraries, _storage
from torch_vk._distributed import let_gloo_serve
from torch_vk._dlpack import exchange_through_dlpack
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


def _means_to_replace(name: str) -> bool:
    is_our_command = sys.argv[:1] == ["-m"] and "torch_vk" in sys.orig_argv
    return name in _aliases.requested() or (
        is_our_command and (name == "mps" or f"--{name}" in sys.argv)
    )


def _let_signals_interrupt_waits() -> None:
    """See src/backend/signals.cpp. Python runs signal handlers in its main thread only."""
    torch.library.impl("torch_vk::run_signal_handlers", "cpu", lambda: None)
    if threading.current_thread() is threading.main_thread():
        native.handle_signals_in_this_thread(True)
        atexit.register(native.handle_signals_in_this_thread, False)


def _let_control_flow_pass_autocast() -> None:
    """Operators that take functions, such as torch.cond, know a fixed list of autocast keys."""
    key = torch._C.DispatchKey.AutocastPrivateUse1  # type: ignore[attr-defined]
    torch._ops._HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS.append(key)
    for operator in torch._ops._higher_order_ops.values():
        operator.fallthrough(key)


def activate(device_module: ModuleType) -> None:
    if cause := native.why_unavailable():
        # PyTorch will refuse the name "vk", and cannot say why.
        print(f"torch-vk: {cause}", file=sys.stderr)
        vars(torch)["vk"] = sys.modules["torch.vk"] = device_module
        return
    displaced = _usable_accelerator()
    if displaced and not _means_to_replace(displaced):
        warnings.warn(
            f'Importing torch_vk makes "vk" the accelerator of this process in place of '
            f'"{displaced}": backward passes on "{displaced}" will fail, and pinned memory and '
            'torch.accelerator now belong to "vk".',
            stacklevel=3,
        )
    torch.utils.rename_privateuse1_backend("vk")
    native.replace_cuda_pinned_allocator()
    torch._register_device_module("vk", device_module)
    sys.modules["torch.vk"] = device_module
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    use_device_clock()
    _inductor.register_on_import()
    let_gloo_serve()
    exchange_through_dlpack()
    _faults.protect_optimizers()
    _storage.swap_bytes_on_device()
    # Handing each backward pass to another thread and back costs a third of a small training step.
    torch.autograd.set_multithreading_enabled(False)
    _let_control_flow_pass_autocast()
    _attention.install_hooks()
    _libraries.install_hooks()
    atexit.register(native.drain)
    _let_signals_interrupt_waits()
