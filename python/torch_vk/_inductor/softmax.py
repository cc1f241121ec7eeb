"""Online softmax: one pass over a long row finds both its maximum and its sum."""

import operator
from typing import Any

import torch
from torch._inductor import ir, lowering
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from torch_vk import vk

aten = torch.ops.aten
# A shorter row is still in the cache for a second pass.
_SHORTEST_ROW = 2048


def _maximum_and_sum(x: Any, dims: list[int]) -> Any:
    details = lowering._make_reduction_inner(
        x, axis=dims, keepdims=True, dtype=None, override_return_dtype=None
    )
    return ir.OnlineSoftmaxReduction.create(input_node=x, num_output=2, **details)


_maximum_and_sum._inductor_lowering_function = True  # type: ignore[attr-defined]


def _user(node: Node | None, target: Any, *arguments: Any) -> Node | None:
    users = node.users if node else ()
    return next((x for x in users if (x.target, x.args, x.kwargs) == (target, arguments, {})), None)


def _pays(x: torch.Tensor, maxima: torch.Tensor) -> bool:
    """The pass is never split, so there must be rows for the whole device."""
    if x.device.type != "vk" or x.dtype != torch.float32:
        return False
    rows, units = maxima.numel(), vk.get_device_properties(x.device).multi_processor_count
    return statically_known_true((rows >= 2 * units) & (x.numel() >= rows * _SHORTEST_ROW))


def take_one_pass(module: GraphModule) -> None:
    graph = module.graph
    for maximum in graph.find_nodes(op="call_function", target=aten.amax.default):
        x, *how = maximum.args
        difference = _user(maximum, aten.sub.Tensor, x, maximum)
        power = _user(difference, aten.exp.default, difference)
        total = _user(power, aten.sum.dim_IntList, power, *how)
        if total is None or how[1:] != [True] or not _pays(x.meta["val"], maximum.meta["val"]):
            continue
        with graph.inserting_before(maximum):
            both = graph.call_function(_maximum_and_sum, (x, how[0]))
            both.meta = maximum.meta | {"val": (maximum.meta["val"], total.meta["val"])}
            parts = [graph.call_function(operator.getitem, (both, i)) for i in range(2)]
        for old, new in zip((maximum, total), parts, strict=True):
            old.replace_all_uses_with(new, propagate_meta=True)
            graph.erase_node(old)
