"""The backend of ``torch.compile``: Inductor fuses, and this package writes the GLSL."""

from types import ModuleType

from wrapt import register_post_import_hook


def _register(_module: ModuleType) -> None:
    # Importing Inductor takes seconds, so this waits until the program has done that.
    from torch_vk._inductor import backend

    backend.register()


def register_on_import() -> None:
    register_post_import_hook(_register, "torch._inductor.compile_fx")
