"""Attention over a jagged batch, whose sequences lie one after another and are never padded."""

from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_vk._attention import shapes
from torch_vk._library import native


def _fake_forward(query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    seed, offset = (query.new_empty((), dtype=torch.int64) for _ in range(2))
    return *shapes.results_of(query, value), seed, offset


def _fake_backward(*arguments: Any) -> tuple[Tensor, ...]:
    return shapes.gradients_of(*arguments[5:8])


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*output, *inputs[:5])
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.options = inputs[5:]


def _backward(ctx: Any, grad: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
    if grad is None:
        return (None,) * 8
    return *native.jagged_attention_backward(grad, *ctx.saved_tensors, *ctx.options), *[None] * 5


def _one_by_one(*tensors: Any, **options: Any) -> Tensor:
    """For what has no kernel, such as float64."""
    sequences = (x.values().split(x.offsets().diff().tolist(), -2) for x in tensors)
    return torch.cat(
        [F.scaled_dot_product_attention(*own, **options) for own in zip(*sequences, strict=True)],
        -2,
    )


def _attend(query: Any, key: Any, value: Any, enable_gqa: bool, **options: Any) -> Tensor:
    rows = [x.values().unsqueeze(0) for x in (query, key, value)]
    if rows[1].shape[:-1] != rows[2].shape[:-1] or key.offsets().shape != value.offsets().shape:
        raise RuntimeError("The keys and the values of a jagged batch must have the same lengths")
    fits = query.dim() == 4 and (enable_gqa or query.size(1) == key.size(1))
    if not (fits and shapes.has_kernel(*rows)):
        return _one_by_one(query, key, value, enable_gqa=enable_gqa, **options)
    result: Tensor = native.jagged_attention(*rows, query.offsets(), key.offsets(), **options)[0]
    return result.squeeze(0)


def route_to_kernel(module: ModuleType) -> None:
    from torch.nested._internal import nested_tensor, sdpa

    original = module.jagged_scaled_dot_product_attention

    def attention(
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Any:
        tensors = query, key, value
        if query.device.type == "vk":
            tensors = sdpa._autocast(*tensors, None)[:3]
            sdpa._validate_sdpa_input(*tensors, attn_mask)
        if query.device.type != "vk" or any(
            x._ragged_idx != x.dim() - 2 or x.lengths() is not None for x in tensors
        ):
            return original(*tensors, attn_mask, dropout_p, is_causal, scale, enable_gqa)
        values = _attend(
            *tensors, enable_gqa, dropout_p=dropout_p, is_causal=is_causal, scale=scale
        )
        # With the rows outermost, as a projection of all heads takes them.
        return nested_tensor.nested_view_from_values_offsets(
            values.movedim(-2, 0).contiguous(),
            query.offsets(),
            min_seqlen=query._maybe_min_seqlen,
            max_seqlen=query._maybe_max_seqlen,
        ).transpose(1, -2)

    vars(module)["jagged_scaled_dot_product_attention"] = attention
    torch.library.register_fake("torch_vk::jagged_attention", _fake_forward)
    torch.library.register_fake("torch_vk::jagged_attention_backward", _fake_backward)
    torch.library.register_autograd("torch_vk::jagged_attention", _backward, setup_context=_save)
