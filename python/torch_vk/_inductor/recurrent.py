"""Keeps an LSTM or a GRU in the graph, as one operator a layer; see src/ops/rnn/layers.cpp."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import wrapt
from torch import Tensor
from torch._dynamo import config

from torch_vk._library import native

_DTYPES = (torch.float32, torch.float16, torch.bfloat16)
# The workspace holds four gates and the states.
_SAVED_GATES = 4


def _sequence_like(sequence: Tensor, width: int, batch_first: bool) -> Tensor:
    """In memory time comes first."""
    shape, order = (*sequence.shape[:2], width), (1, 0, 2) if batch_first else (0, 1, 2)
    return torch.empty_permuted(shape, order, dtype=sequence.dtype, device=sequence.device)


def _results_of(tensors: list[Tensor], batch_first: bool, saves: bool) -> list[Tensor]:
    sequence, states = tensors[0], [x for x in tensors[1:] if x.dim() == 3]
    directions, _, hidden = states[0].shape
    lines = sequence.shape[0] * sequence.shape[1]
    workspace = directions, lines, (_SAVED_GATES + len(states)) * hidden
    shapes = [x.shape for x in states] + [workspace] * saves
    output = _sequence_like(sequence, directions * hidden, batch_first)
    return [output, *map(sequence.new_empty, shapes)]


def _gradients_of(tensors: list[Tensor], batch_first: bool, *rest: Any) -> list[Tensor]:
    first = _sequence_like(tensors[0], tensors[0].shape[2], batch_first)
    return [first.new_empty(tensors[i].shape) if i else first for i in rest[-1]]


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch_first: bool, *tensors: Tensor) -> tuple[Tensor, ...]:
        *results, workspace = native.recurrent_layer(tensors, batch_first, True)
        context.save_for_backward(*tensors, workspace)
        context.batch_first = batch_first
        return tuple(results)

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        *tensors, workspace = context.saved_tensors
        needs = context.needs_input_grad
        wanted = [i for i in range(len(tensors)) if needs[1 + i]]
        found = iter(
            native.recurrent_layer_backward(tensors, context.batch_first, workspace, grads, wanted)
        )
        return tuple(next(found) if need else None for need in needs)


def _run_layer(tensors: Sequence[Tensor], batch_first: bool) -> Any:
    if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
        return _Layer.apply(batch_first, *tensors)
    return native.recurrent_layer(tensors, batch_first, False)


def _by_layer(composed: Callable[..., Any]) -> Callable[..., Any]:
    def run(sequence: Tensor, hidden: Any, parameters: list[Tensor], *options: Any) -> Any:
        _, layers, dropout, train, bidirectional, batch_first = options
        states = [hidden] if isinstance(hidden, Tensor) else hidden
        has_projections = states[0].shape != states[-1].shape
        is_transformed = torch._C._are_functorch_transforms_active()
        if (
            sequence.dtype not in _DTYPES
            or not sequence.numel()
            or has_projections
            or is_transformed
        ):
            return composed(sequence, hidden, parameters, *options)
        directions, count, finals = 1 + bidirectional, len(parameters) // layers, []
        for layer in range(layers):
            tensors = [
                torch.dropout(sequence, dropout, True) if layer and train and dropout else sequence,
                *(state[layer * directions : (layer + 1) * directions] for state in states),
                *parameters[layer * count : (layer + 1) * count],
            ]
            if torch.is_autocast_enabled("vk"):
                tensors = [x.to(torch.get_autocast_dtype("vk")) for x in tensors]
            sequence, *final = _run_layer(tensors, batch_first)
            finals.append(final)
        by_state = zip(*finals, strict=True)
        return sequence, *(torch.cat(parts) if layers > 1 else parts[0] for parts in by_state)

    return run


def _admitting_ours(wrapped: Any, _builder: Any, arguments: Any, keywords: Any) -> Any:
    """Dynamo refuses these modules, since on other devices it would unroll them."""
    module = arguments[0]
    is_ours = isinstance(module, torch.nn.LSTM | torch.nn.GRU) and not module.proj_size
    weight = next(module.parameters(), None) if is_ours else None
    if weight is None or weight.device.type != "vk" or weight.dtype not in _DTYPES:
        return wrapped(*arguments, **keywords)
    with config.patch(allow_rnn=True):
        return wrapped(*arguments, **keywords)


def trace_recurrent_layers() -> None:
    torch.library.register_fake("torch_vk::recurrent_layer", _results_of)
    torch.library.register_fake("torch_vk::recurrent_layer_backward", _gradients_of)
    for operator in (torch.ops.aten.lstm.input, torch.ops.aten.gru.input):
        operator.py_impl(torch._C.DispatchKey.AutogradPrivateUse1)(_by_layer(operator.decompose))
    builder = "torch._dynamo.variables.builder"
    wrapt.wrap_function_wrapper(builder, "VariableBuilder.wrap_module", _admitting_ours)
