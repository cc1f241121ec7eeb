"""The accelerator "vk" for Lightning's ``Trainer`` and ``Fabric``."""

import functools
import importlib
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from wrapt import patch_function_wrapper

from torch_vk import vk
from torch_vk._aliases.names import renamed

__all__ = ["VkAccelerator"]

Devices = int | str | list[int]
Function = Callable[..., Any]


class VkAccelerator:
    """Lightning comes in four packages, so this is registered with their classes, not derived."""

    def setup(self, trainer: Any) -> None:
        pass

    def setup_device(self, device: torch.device) -> None:
        if device.type == "vk":
            vk.set_device(device)

    def get_device_stats(self, device: torch.device | str | int) -> dict[str, Any]:
        return dict(vk.memory_stats(device))

    def teardown(self) -> None:
        vk.empty_cache()

    @staticmethod
    def parse_devices(devices: Devices) -> list[int]:
        """A count, where -1 means all, or indices: a list, or a string with commas."""
        if isinstance(devices, str):
            parts = [int(part) for part in devices.split(",") if part.strip()]
            devices = parts if "," in devices else int(devices)
        present = list(range(vk.device_count()))
        if isinstance(devices, int):
            devices = present if devices == -1 else list(range(devices))
        if not devices or not set(devices) <= set(present):
            raise ValueError(f'Asked for the "vk" devices {devices}, but there are {present}.')
        return devices

    @staticmethod
    def get_parallel_devices(devices: Devices) -> list[torch.device]:
        return [torch.device("vk", index) for index in VkAccelerator.parse_devices(devices)]

    @staticmethod
    def auto_device_count() -> int:
        return vk.device_count()

    @staticmethod
    def is_available() -> bool:
        return vk.is_available()

    @staticmethod
    def name() -> str:
        return "vk"


def _serve(package: str, connector: str, module: ModuleType) -> None:
    """The registry is not enough: Lightning runs an unknown accelerator on the CPU."""
    accelerators = importlib.import_module(f"{package}.accelerators")
    accelerators.CUDAAccelerator.register(VkAccelerator)
    registry = getattr(module, "AcceleratorRegistry", None) or module.ACCELERATOR_REGISTRY
    registry.register("vk", VkAccelerator, description="Vulkan GPUs")

    @patch_function_wrapper(module, f"{connector}._check_config_and_set_final_flags")
    def choose_vk(original: Function, self: Any, arguments: Any, keywords: Any) -> None:
        original(*arguments, **keywords)
        if renamed(self._accelerator_flag) in ("auto", "gpu", "vk"):
            self._accelerator_flag = VkAccelerator()

    @patch_function_wrapper(module, f"{connector}._check_and_init_precision")
    def autocast_on_vk(original: Function, self: Any, arguments: Any, keywords: Any) -> Any:
        if not isinstance(self.accelerator, VkAccelerator):
            return original(*arguments, **keywords)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*CUDA is not available")
            precision = original(*arguments, **keywords)
        if isinstance(precision, module.MixedPrecision):
            precision.device = "vk"
            if precision.scaler is not None and precision.scaler._device != "vk":
                precision.scaler = torch.amp.GradScaler("vk")
        return precision

    ddp = importlib.import_module(f"{package}.strategies").DDPStrategy
    method = next(name for name in vars(ddp) if name.endswith("determine_ddp_device_ids"))

    @patch_function_wrapper(ddp, method)
    def without_cuda_stream(original: Function, self: Any, arguments: Any, keywords: Any) -> Any:
        return None if self.root_device.type == "vk" else original(*arguments, **keywords)


HOOKS: dict[str, Callable[[ModuleType], None]] = {
    f"{package}.{module}": functools.partial(_serve, package, connector)
    for packages, module, connector in [
        (["lightning.fabric", "lightning_fabric"], "connector", "_Connector"),
        (
            ["lightning.pytorch", "pytorch_lightning"],
            "trainer.connectors.accelerator_connector",
            "_AcceleratorConnector",
        ),
    ]
    for package in packages
}
