"""The kinds of attention that PyTorch routes in Python, by a fixed list of devices."""

from wrapt import register_post_import_hook

from torch_vk._attention import flex, jagged


def install_hooks() -> None:
    register_post_import_hook(flex.accept_device, "torch.nn.attention.flex_attention")
    register_post_import_hook(jagged.route_to_kernel, "torch.nested._internal.ops")
