"""Makes tensors without data behave, in a trace, as our operators do."""

from typing import Any

import torch
from torch import Tensor
from torch._dispatch.python import no_python_dispatcher
from torch._prims_common import suggest_memory_format
from torch._subclasses import fake_impls
from torch.nn.attention import SDPBackend
from torch.utils._python_dispatch import _disable_current_modes

aten = torch.ops.aten


def _following_inputs(predict: Any) -> Any:
    """PyTorch expects contiguous results of a device that it does not know."""

    def wrapper(mode: Any, operator: Any, *arguments: Any, **keywords: Any) -> Any:
        results = predict(mode, operator, *arguments, **keywords)
        is_backward = operator is aten.convolution_backward.default
        image, weight = arguments[is_backward : is_backward + 2]
        if image.fake_device.type != "vk":
            return results
        layout = suggest_memory_format(image)
        layout = suggest_memory_format(weight) if layout == torch.contiguous_format else layout
        with mode:
            if not is_backward:
                return torch.empty_like(results, memory_format=layout)
            *gradients, for_bias = results
            laid_out = (
                x if x is None else torch.empty_like(x, memory_format=layout) for x in gradients
            )
            return *laid_out, for_bias

    return wrapper


def predict_our_layouts() -> None:
    table = fake_impls.op_implementations_dict
    for operator in (aten.convolution.default, aten.convolution_backward.default):
        table[operator] = _following_inputs(table[operator])


def _stand_in(tensor: Tensor | None) -> Tensor | None:
    """A real tensor of the same shape, which takes no memory."""
    if tensor is None:
        return None
    sizes = [
        size.node.hint or 2 if isinstance(size, torch.SymInt) else size for size in tensor.shape
    ]
    one = torch.empty((), dtype=tensor.dtype, device=tensor.device)
    return one.expand(sizes).requires_grad_(tensor.requires_grad)


def _would_fuse(*tensors: Tensor | None, dropout_p: float, enable_gqa: bool) -> bool:
    if torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0:
        return False
    if any(tensor is not None and tensor.is_nested for tensor in tensors):
        return False
    with _disable_current_modes(), no_python_dispatcher(), torch._C._DisableTorchDispatch():
        choice = aten._fused_sdp_choice(*map(_stand_in, tensors), dropout_p, enable_gqa=enable_gqa)
    return bool(choice == SDPBackend.OVERRIDEABLE.value)


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    arguments = query, key, value, attn_mask, dropout_p, is_causal
    has_mask = attn_mask is None or attn_mask.dtype in (torch.bool, torch.float32, query.dtype)
    if has_mask and _would_fuse(*arguments[:4], dropout_p=dropout_p, enable_gqa=enable_gqa):
        return aten._scaled_dot_product_fused_attention_overrideable(*arguments, scale=scale)[0]
    composed = aten.scaled_dot_product_attention.default.decompose
    return composed(*arguments, scale=scale, enable_gqa=enable_gqa)


def fuse_attention() -> None:
    """Our operator composes attention for tensors that a mode follows, so a trace calls this."""
    key = torch._C.DispatchKey.AutogradPrivateUse1
    aten.scaled_dot_product_attention.default.py_impl(key)(_attend)
