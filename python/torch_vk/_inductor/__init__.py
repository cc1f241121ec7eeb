"""The backend of ``torch.compile``: Inductor fuses, and this package writes the GLSL."""

from types import ModuleType

from wrapt import register_post_import_hook


def _register(_module: ModuleType) -> None:
    # Importing Inductor takes seconds, so this waits until the program has done that.
    from torch_vk._inductor import backend

    backend.register()


def _keep_out_of_traces(_module: ModuleType) -> None:
    """These act on the device's state, and must run at each call."""
    from torch._dynamo import trace_rules

    for name in (
        "_graphs",
        "_graphed_callables",
        "_memory_history",
        "_random",
        "_shader",
        "memory",
    ):
        trace_rules.add(f"torch_vk.vk.{name}")


def register_on_import() -> None:
    register_post_import_hook(_keep_out_of_traces, "torch._dynamo")
    register_post_import_hook(_register, "torch._inductor.compile_fx")
