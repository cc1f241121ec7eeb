"""Transformers' ``Trainer`` and offloaded cache, which name the devices that they know."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from wrapt import patch_function_wrapper

from torch_vk import vk

Function = Callable[..., Any]


def _choose_vk(training_args: ModuleType) -> None:
    """Accelerate finds "vk", but a single process then picks a device by itself."""
    setup: cached_property[Any] = vars(training_args.TrainingArguments)["_setup_devices"]

    @patch_function_wrapper(setup, "func")
    def set_up_devices(original: Function, _: Any, arguments: Any, keywords: Any) -> Any:
        device, (self,) = original(*arguments, **keywords), arguments
        if self.use_cpu or self.distributed_state.device.type != "vk":
            return device
        self._n_gpu = 1
        return torch.device("vk", vk.current_device())

    # Both are asked only about the device that was chosen above.
    training_args.is_torch_bf16_gpu_available = vk.is_bf16_supported  # type: ignore[attr-defined]
    training_args.is_torch_tf32_available = lambda: True  # type: ignore[attr-defined]


def _generator_file(trainer: Any, checkpoint: str) -> Path:
    return Path(checkpoint, f"rng_state_vk_{trainer.args.process_index}.pth")


def _checkpoint_generator(module: ModuleType) -> None:
    """Or a resumed run would repeat the dropout masks of its first steps."""

    @patch_function_wrapper(module, "Trainer._save_rng_state")
    def save(original: Function, trainer: Any, arguments: Any, keywords: Any) -> None:
        original(*arguments, **keywords)
        if trainer.args.device.type == "vk":
            torch.save(vk.get_rng_state(), _generator_file(trainer, *arguments, *keywords.values()))

    @patch_function_wrapper(module, "Trainer._load_rng_state")
    def load(original: Function, trainer: Any, arguments: Any, keywords: Any) -> None:
        original(*arguments, **keywords)
        checkpoint = arguments[0] if arguments else keywords["checkpoint"]
        if checkpoint and (file := _generator_file(trainer, checkpoint)).is_file():
            vk.set_rng_state(torch.load(file, weights_only=True))


def _serve_offloaded_cache(_: ModuleType) -> None:
    """It asks CUDA for the stream of any device."""

    @patch_function_wrapper(torch.cuda, "default_stream")
    def default_stream(original: Function, _: Any, arguments: Any, keywords: Any) -> Any:
        is_ours = any(getattr(argument, "type", None) == "vk" for argument in arguments)
        return (vk.default_stream if is_ours else original)(*arguments, **keywords)


def _skip_hub_kernels(_: ModuleType) -> None:
    """Transformers would look for downloadable kernels, and refuse a device that has none."""
    os.environ.setdefault("USE_HUB_KERNELS", "0")


HOOKS: dict[str, Callable[[ModuleType], None]] = {
    "transformers": _skip_hub_kernels,
    "transformers.cache_utils": _serve_offloaded_cache,
    "transformers.trainer": _checkpoint_generator,
    "transformers.training_args": _choose_vk,
}
