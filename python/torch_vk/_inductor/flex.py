"""Replaces flex attention in a graph by our kernels, or else by PyTorch's dense formulas."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._dispatch.python import enable_python_dispatcher
from torch._higher_order_ops.flex_attention import math_attention, sdpa_dense_backward
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.virtualized import V
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

from torch_vk._attention import shapes
from torch_vk._inductor.modifiers import Modifiers, NoCode
from torch_vk._library import native

# The operator's logsumexp is a logarithm to base 2.
_LN_2 = math.log(2)


def _operands(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
    if not shapes.has_kernel(query, key, value):
        raise NoCode(query)
    return query, *(x.expand(query.shape[0], -1, -1, -1) for x in (key, value))


def _description(modifiers: Modifiers, block_mask: tuple[Any, ...]) -> tuple[Any, ...]:
    lists = [x for x in block_mask[2:6] if x is not None]
    return modifiers.code(), modifiers.tensors, modifiers.numbers, lists, block_mask[-3:-1]


def _fused_forward(*arguments: Any) -> tuple[Tensor, ...]:
    query, key, value, score_mod, block_mask, scale, options, for_scores, for_mask = arguments
    if options.get("OUTPUT_MAX"):
        raise NoCode(options)
    modifiers = Modifiers()
    modifiers.add_score_mod(score_mod, for_scores)
    modifiers.add_score_slope(None, ())
    modifiers.add_mask_mod(block_mask[-1], for_mask)
    result, logsumexp = native.flex_attention(
        *_operands(query, key, value), scale, *_description(modifiers, block_mask)
    )
    return result, logsumexp / _LN_2, torch.empty_like(logsumexp)


def _fused_backward(*arguments: Any) -> tuple[Any, ...]:
    query, key, value, result, logsumexp, grad, grad_logsumexp = arguments[:7]
    score_mod, joint_graph, block_mask, scale, _options, for_scores, for_mask = arguments[7:]
    if any(isinstance(x, Node) for x in joint_graph.graph.output_node().args[0][5:]):
        raise NoCode("the gradient of a captured tensor")
    modifiers = Modifiers()
    modifiers.add_score_mod(score_mod, for_scores)
    modifiers.add_score_slope(joint_graph, for_scores)
    modifiers.add_mask_mod(block_mask[-1], for_mask)
    grad_query, *others = native.flex_attention_backward(
        torch.zeros_like(result) if grad is None else grad,
        result,
        logsumexp * _LN_2,
        None if grad_logsumexp is None else grad_logsumexp / _LN_2,
        *_operands(query, key, value),
        scale,
        *_description(modifiers, block_mask),
    )
    grad_key, grad_value = (x.sum_to_size(key.shape[0], *x.shape[1:]) for x in others)
    return grad_query, grad_key, grad_value, (None,) * len(for_scores)


def _dense_backward(*arguments: Any) -> Any:
    """PyTorch's formulas ask each captured tensor whether it needs a gradient."""
    grads = arguments[8].graph.output_node().args[0][5:]
    captured = tuple(
        x.detach().requires_grad_() if isinstance(grad, Node) else x
        for x, grad in zip(arguments[12], grads, strict=True)
    )
    changed = *arguments[:12], captured, arguments[13]
    return sdpa_dense_backward(*changed)


def _traced(function: Callable[..., Any], node: Node, module: GraphModule) -> GraphModule:
    """It takes those of the node's inputs that are no graphs."""
    inputs = [x for x in node.all_input_nodes if x.op != "get_attr" or "val" in x.meta]

    def call(*values: Any) -> Any:
        known = dict(zip(inputs, values, strict=True))
        arguments = torch.fx.map_arg(
            node.args, lambda x: known[x] if x in known else getattr(module, str(x.target))
        )
        return function(*arguments)

    with V.fake_mode, enable_python_dispatcher(), torch.no_grad():
        traced: GraphModule = make_fx(call, select_decomp_table())(*(x.meta["val"] for x in inputs))
    traced.graph.eliminate_dead_code()
    traced.meta["inputs"] = inputs
    return traced


def _replace_results(node: Node, results: Any) -> None:
    if isinstance(results, tuple | list):
        for user in list(node.users):
            _replace_results(user, results[user.args[1]])  # type: ignore[index]
    else:
        node.replace_all_uses_with(results)
    node.graph.erase_node(node)


def _inline(traced: GraphModule, node: Node, module: GraphModule) -> None:
    for constant in traced.graph.find_nodes(op="get_attr"):
        name = f"{node.name}{constant.target}"
        setattr(module, name, getattr(traced, constant.target))
        constant.target = name
    known = dict(zip(traced.graph.find_nodes(op="placeholder"), traced.meta["inputs"], strict=True))
    with module.graph.inserting_before(node):
        _replace_results(node, module.graph.graph_copy(traced.graph, known))


def replace_flex_attention(module: GraphModule) -> None:
    passes = {
        torch.ops.higher_order.flex_attention: (_fused_forward, math_attention),
        torch.ops.higher_order.flex_attention_backward: (_fused_backward, _dense_backward),
    }
    for node in [node for node in module.graph.nodes if node.target in passes]:
        if tree_leaves(node.meta["val"])[0].device.type != "vk":
            continue
        fused, dense = passes[node.target]
        try:
            traced = _traced(fused, node, module)
        except NoCode:
            traced = _traced(dense, node, module)
        graphs = [x for x in node.all_input_nodes if x not in traced.meta["inputs"]]
        _inline(traced, node, module)
        for graph in graphs:
            if not graph.users:
                module.graph.erase_node(graph)


def register_shapes() -> None:
    register = torch.library.register_fake
    register(
        "torch_vk::flex_attention", lambda query, _, value, *__: shapes.results_of(query, value)
    )
    register("torch_vk::flex_attention_backward", lambda *given: shapes.gradients_of(*given[4:7]))
