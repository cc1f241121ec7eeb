"""Inductor's heuristics, where another choice suits our kernels."""

from typing import Any

import sympy
import torch
import wrapt
from torch._inductor import ir
from torch._inductor.choices import InductorChoices
from torch._inductor.graph import GraphLowering

from torch_vk._inductor.lanes import WIDE
from torch_vk._inductor.operators import COSTLY

_FEWEST_REPEATS = 4
# One launch reduces so many elements sooner than two.
_MOST_UNSPLIT = 1 << 18


def _storing_costly_values(wrapped: Any, box: Any, arguments: Any, keywords: Any) -> Any:
    """Inductor would compute a norm's root again for each element that it is broadcast to."""
    if isinstance(box.data, ir.Pointwise) and box.get_device().type == "vk":
        is_costly = not COSTLY.isdisjoint(box.data.inner_fn_opcount().used_ops)
        if is_costly and arguments[0] >= _FEWEST_REPEATS:
            return True
    return wrapped(*arguments, **keywords)


def _splitting_evenly(wrapped: Any, _choices: Any, arguments: Any, keywords: Any) -> Any:
    """Equal parts need no mask, and can be loaded as vectors."""
    parts = wrapped(*arguments, **keywords)
    device, length, rows = arguments[:3]
    if device.type != "vk" or parts == 1:
        return parts
    if length * rows <= _MOST_UNSPLIT:
        return 1
    near = [x for x in sympy.divisors(length) if parts / 2 <= x <= parts * 2]
    return min(near, key=lambda x: (length // x % WIDE != 0, abs(x - parts)), default=parts)


def _keeping_float32_layouts(wrapped: Any, _lowering: Any, arguments: Any, keywords: Any) -> Any:
    """Only 16-bit convolutions gain from channels last. The others' transforms read any layout."""
    convolutions = arguments[0].graph.find_nodes(
        op="call_function", target=torch.ops.aten.convolution.default
    )
    results = [node.meta["val"] for node in convolutions]
    if results and all(x.device.type == "vk" and x.element_size() > 2 for x in results):
        return False
    return wrapped(*arguments, **keywords)


def change_heuristics() -> None:
    wrapt.wrap_function_wrapper(GraphLowering, "decide_layout_opt", _keeping_float32_layouts)
    wrapt.wrap_function_wrapper(ir.StorageBox, "should_realize_on_reuse", _storing_costly_values)
    wrapt.wrap_function_wrapper(InductorChoices, "reduction_split_factor", _splitting_evenly)
