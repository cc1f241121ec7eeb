"""Leaves a large transposing copy to the eager kernel, which passes tiles through shared memory."""

from typing import Any

import sympy
from torch._inductor.scheduler import SchedulerNode
from torch._inductor.virtualized import V

_FEWEST_ELEMENTS = 1 << 16
_COPIES = ["load", "store"], ["load", "to_dtype", "store"]


def _strides(index: sympy.Expr, coordinates: list[sympy.Symbol]) -> list[sympy.Expr] | None:
    """And last the offset. None unless a view has these offsets."""
    index = sympy.expand(index)
    strides = [index.coeff(x) for x in coordinates]
    offset = sympy.expand(
        index - sum(x * step for x, step in zip(coordinates, strides, strict=True))
    )
    parts = [*strides, offset]
    return parts if all(x.is_nonnegative and not x.has(*coordinates) for x in parts) else None


def as_transposing_copy(node: Any) -> str | None:
    """The Python for it, if the node is one."""
    if not isinstance(node, SchedulerNode) or node.get_outputs()[0].get_mutations():
        return None
    body = node._body
    steps = [x for x in body.root_block.graph.nodes if x.op == "call_method"]
    sizes = list(body.var_ranges.values())
    is_large = V.graph.sizevars.statically_known_geq(sympy.prod(sizes), _FEWEST_ELEMENTS)
    if not is_large or [x.target for x in steps] not in _COPIES:
        return None
    names = [
        V.graph.scheduler.mutation_real_name.get(x, x)
        for x in (steps[0].args[1], steps[-1].args[1])
    ]
    (read,), (written,) = body.get_read_exprs(), body.get_write_exprs()
    source, target = (_strides(index, list(body.var_ranges)) for index in (read, written))
    if not source or not target or 1 not in source[:-1] or 1 not in target[:-1] or 0 in target[:-1]:
        return None
    if source.index(1) == target.index(1):
        return None
    wrapper = V.graph.wrapper_code
    views = [
        f"reinterpret_tensor({name}, {wrapper.codegen_shape_tuple(sizes)}, "
        f"{wrapper.codegen_shape_tuple(strides)}, {wrapper.codegen_sizevar(offset)})"
        for name, (*strides, offset) in zip(names, (source, target), strict=True)
    ]
    return f"{views[1]}.copy_({views[0]})"
