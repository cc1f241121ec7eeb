"""``make_graphed_callables``: functions and modules whose two passes are replayed."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from torch_vk.vk._graphs import Graph, Pool, graph

Function = Callable[..., Any]


def _gradients(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], upstream: Sequence[Tensor], unused: bool
) -> list[Tensor | None]:
    """One for each input. ``upstream`` has one for each output."""
    pairs = [pair for pair in zip(outputs, upstream, strict=True) if pair[0].requires_grad]
    wanted = [tensor for tensor in inputs if tensor.requires_grad]
    if not pairs or not wanted:
        return [None] * len(inputs)
    results, grads = zip(*pairs, strict=True)
    found = iter(torch.autograd.grad(results, wanted, grads, allow_unused=unused))
    return [next(found) if tensor.requires_grad else None for tensor in inputs]


def _copies(tensors: Sequence[Tensor | None]) -> tuple[Tensor | None, ...]:
    """The next replay overwrites the graph's own."""
    return tuple(None if tensor is None else tensor.clone() for tensor in tensors)


class _Graphed:
    def __init__(self, function: Function, samples: Any, warm_ups: int, unused: bool) -> None:
        if not all(isinstance(sample, Tensor) for sample in tree_leaves(samples)):
            raise TypeError("make_graphed_callables: sample_args must hold only tensors")
        leaves, structure = tree_flatten(tuple(samples))
        self.arguments = [x.detach().clone().requires_grad_(x.requires_grad) for x in leaves]
        self.weights = list(function.parameters()) if isinstance(function, torch.nn.Module) else []
        self.places = [weight.data_ptr() for weight in self.weights]
        inputs, given = self.arguments + self.weights, tree_unflatten(self.arguments, structure)
        for _ in range(warm_ups):
            outputs = tree_leaves(function(*given))
            _gradients(outputs, inputs, [torch.zeros_like(y) for y in outputs], unused)

        self.forward, self.backward, self.replays = Graph(), Graph(), 0
        with graph(self.forward):
            outputs, self.structure = tree_flatten(function(*given))
        self.upstream = [torch.empty_like(output) for output in outputs]
        with graph(self.backward):
            self.gradients = _gradients(outputs, inputs, self.upstream, unused)
        self.differentiable = [output.requires_grad for output in outputs]
        self.outputs = [output.detach() for output in outputs]

    def __call__(self, *arguments: Any) -> Any:
        given = tree_leaves(arguments)
        found, wanted = ([(x.shape, x.dtype) for x in xs] for xs in (given, self.arguments))
        if found != wanted:
            raise RuntimeError(f"This callable was captured for {wanted}, but got {found}")
        if self.places != [weight.data_ptr() for weight in self.weights]:
            raise RuntimeError("This module's parameters have moved since it was captured")
        return tree_unflatten(_Replay.apply(self, *given, *self.weights), self.structure)


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, graphed: _Graphed, *inputs: Tensor) -> tuple[Tensor | None, ...]:
        for argument, value in zip(graphed.arguments, inputs, strict=False):
            argument.copy_(value)
        graphed.forward.replay()
        graphed.replays += 1
        context.graphed, context.replay = graphed, graphed.replays
        outputs = _copies(graphed.outputs)
        pairs = zip(outputs, graphed.differentiable, strict=True)
        context.mark_non_differentiable(*(y for y, differentiable in pairs if not differentiable))
        return outputs

    @staticmethod
    @once_differentiable
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        graphed = context.graphed
        if context.replay != graphed.replays:
            raise RuntimeError(
                "A graphed callable keeps the activations of its last call alone. Call backward() "
                "before you call it again."
            )
        torch._foreach_copy_(graphed.upstream, upstream)
        graphed.backward.replay()
        return None, *_copies(graphed.gradients)


def _install(module: torch.nn.Module, graphed: _Graphed) -> None:
    eager, was_training = module.forward, module.training
    module.forward = lambda *args: (graphed if module.training == was_training else eager)(*args)


def make_graphed_callables(
    callables: Function | tuple[Function, ...],
    sample_args: tuple[Any, ...],
    num_warmup_iters: int = 3,
    allow_unused_input: bool = False,
    pool: Pool | None = None,
) -> Any:
    """Gives each callable with both of its passes captured. A module is changed in place.

    A tuple of callables takes a tuple of sample arguments for each.
    """
    if not isinstance(callables, tuple):
        options = num_warmup_iters, allow_unused_input
        return make_graphed_callables((callables,), (sample_args,), *options)[0]
    if torch.is_autocast_enabled("vk") and torch.is_autocast_cache_enabled():
        raise RuntimeError("make_graphed_callables needs autocast's cache_enabled=False")
    results: list[Function] = []
    for function, samples in zip(callables, sample_args, strict=True):
        graphed = _Graphed(function, samples, num_warmup_iters, allow_unused_input)
        if isinstance(function, torch.nn.Module):
            _install(function, graphed)
        results.append(function if isinstance(function, torch.nn.Module) else graphed)
    return tuple(results)
