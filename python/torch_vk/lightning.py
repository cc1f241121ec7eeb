"""Importing this module lets Lightning's ``Trainer`` take ``accelerator="vk"``."""

from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.accelerators import Accelerator, AcceleratorRegistry
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.strategies import SingleDeviceStrategy

from torch_vk import vk

__all__ = ["VkAccelerator"]

Devices = int | str | list[int]


class VkAccelerator(Accelerator):
    def setup(self, trainer: Trainer) -> None:
        """For an unknown accelerator, Lightning assumes the CPU, and CUDA's autocast."""
        strategy, precision = trainer.strategy, trainer.precision_plugin
        if isinstance(strategy, SingleDeviceStrategy) and strategy.root_device.type != "vk":
            chosen = trainer._accelerator_connector._parallel_devices[0]
            strategy._root_device = torch.device(chosen)
            self.setup_device(strategy.root_device)
        if isinstance(precision, MixedPrecision) and precision.device != "vk":
            precision.device = "vk"
            if precision.scaler is not None:
                precision.scaler = torch.amp.GradScaler("vk")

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


AcceleratorRegistry.register("vk", VkAccelerator, description="Vulkan GPUs")
