"""Hooks for libraries that know a fixed list of devices. Each runs once its library is imported."""

from wrapt import register_post_import_hook

from torch_vk import lightning
from torch_vk._libraries import bitsandbytes, safetensors, transformers


def install_hooks() -> None:
    for library in (bitsandbytes, safetensors, transformers, lightning):
        for module, hook in library.HOOKS.items():
            register_post_import_hook(hook, module)
