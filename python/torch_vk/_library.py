"""Loads the compiled backend, and offers its functions as ``native``."""

from pathlib import Path

import torch


def load(folder: Path) -> None:
    """Loads the library in ``folder``, if it was built for this PyTorch."""
    try:
        built_for = (folder / "torch_version.txt").read_text().strip()
    except FileNotFoundError:
        raise ImportError(
            f"torch-vk is not built: {folder} holds no library. Install a wheel, or use "
            "'./dev python' in the source tree."
        ) from None
    # PyTorch's C++ interfaces change with each minor version, and a mismatch can crash.
    running = ".".join(torch.__version__.split(".")[:2])
    running += "+xpu" * torch.xpu._is_compiled()  # Its dispatch tables have another layout.
    if built_for != running:
        raise ImportError(
            f"This torch-vk was built for PyTorch {built_for}, but PyTorch {running} is installed. "
            f"Install PyTorch {built_for}, or build torch-vk again with 'pip install SOURCE'."
        )
    torch.ops.load_library(str(folder / "libtorch_vk.so"))


def _require_free_slot() -> None:
    owner = torch._C._get_privateuse1_backend_name()
    if owner not in ("privateuseone", "vk"):
        raise ImportError(
            f'PyTorch has room for one add-on device, and "{owner}" has taken it. '
            "Import torch_vk in a process without it."
        )


_require_free_slot()
load(Path(__file__).parent / "lib")
native = torch.ops.torch_vk
cmake_prefix_path = str(Path(__file__).parent / "lib" / "cmake")
