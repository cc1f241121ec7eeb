"""A thread takes a few neighbouring elements, its lanes. This finds which accesses are vectors."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import sympy
from torch._inductor.dependencies import MemoryDep
from torch._inductor.loop_body import MemoryUsageType
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet

QUAD = 4
# As many 16-bit floats fill the widest load.
WIDE = 8


def is_multiple(expression: sympy.Expr, factor: int) -> bool:
    """Whether it is sure to be one, whatever the sizes."""
    terms = sympy.Add.make_args(sympy.expand(expression))
    return all(V.graph.sizevars.statically_known_multiple_of(term, factor) for term in terms)


@dataclass(frozen=True)
class Lanes:
    """Of one axis, whose index Inductor has split into coordinates. The first lane's is aligned."""

    axis: Any
    count: int

    def varies(self, coordinate: Any) -> bool:
        on_axis = self.count > 1 and coordinate.root is self.axis
        return on_axis and not is_multiple(coordinate.divisor, self.count)

    def counts_up(self, coordinate: Any) -> bool:
        """Whether it grows by one from lane to lane, and never wraps among them."""
        is_innermost = self.varies(coordinate) and coordinate.divisor == 1
        return is_innermost and is_multiple(coordinate.length, self.count)

    def is_vector(self, index: sympy.Expr, coordinates: list[Any]) -> bool:
        varying = list(filter(self.varies, coordinates))
        if not varying or not all(map(self.counts_up, varying)):
            return False
        symbols = [coordinate.symbol() for coordinate in varying]
        rest, moving = sympy.expand(index).as_independent(*symbols, as_Add=True)
        return moving in symbols and is_multiple(rest, self.count)

    def transposed_along(self, index: sympy.Expr, coordinates: list[Any]) -> Any:
        """The outer coordinate along which neighbours lie, if the innermost one jumps."""
        steps = {x: sympy.expand(index).coeff(x.symbol()) for x in coordinates}
        jumps = any(x.divisor == 1 and step not in (0, 1) for x, step in steps.items())
        dense = (x for x, step in steps.items() if step == 1 and is_multiple(x.divisor, self.count))
        return next(dense, None) if jumps else None


class LaneFacts:
    """How variables differ from lane to lane. A branch that all lanes take can load vectors."""

    def __init__(self) -> None:
        self.uniform: set[Any] = set()
        # Uniform integers that the number of lanes divides.
        self.multiples: set[Any] = set()
        # Integers that count up from such a multiple, and their expressions.
        self.ramps: dict[Any, sympy.Expr] = {}

    def note_comparison(self, result: Any, left: Any, relation: str, right: Any) -> None:
        is_cut_between_threads = left in self.ramps and right in self.multiples
        if {left, right} <= self.uniform or (is_cut_between_threads and relation in ("<", ">=")):
            self.uniform.add(result)

    def note_logic(self, result: Any, operands: Any) -> None:
        if self.uniform.issuperset(operands):
            self.uniform.add(result)


def _loads(body: Any) -> list[tuple[sympy.Expr, int]]:
    """The offset and the element size of each."""
    return [
        (body.indexing_exprs[load.index_name], V.graph.get_dtype(load.buffer_name).itemsize)
        for load in body.memory_usage[MemoryUsageType.LOAD]
    ]


def has_strided_rows(nodes: list[Any]) -> bool:
    """Whether most of what the reductions read lies side by side across rows, not along them."""
    dense_bytes = Counter[bool]()
    for body in (node._body for node in nodes if node.is_reduction()):
        groups = {True: body.iter_vars, False: body.reduce_vars}
        for index, size in _loads(body):
            if all(index.free_symbols & set(group) for group in groups.values()):
                for across, group in groups.items():
                    strides = V.graph.sizevars.stride_vars(index, group[-1:], [*body.var_ranges])
                    dense_bytes[across] += size * (strides == [1])
    return dense_bytes[True] > dense_bytes[False]


def _has_only_halves(nodes: list[Any], numel: sympy.Expr) -> bool:
    """Whether the widest elements have 16 bits, among the tensors that are not broadcast."""
    made = {name for node in nodes for name in node.get_buffer_names()}
    names = OrderedSet(node.get_name() for node in nodes)
    passing = {x for x in made if V.graph.scheduler.can_buffer_be_removed_through_fusion(x, names)}
    sizes = [
        V.graph.get_dtype(access.name).itemsize
        for node in nodes
        for access in node.read_writes.reads_and_writes()
        if isinstance(access, MemoryDep) and access.name not in passing
        if V.graph.sizevars.statically_known_equals(access.get_numel(), numel)
    ]
    return max(sizes, default=0) == 2


def choose_lanes(nodes: list[Any], axes: list[Any], is_strided: bool) -> Lanes:
    if is_strided and is_multiple(axes[0].numel, QUAD):
        return Lanes(axes[0], QUAD)
    axis = axes[-1]
    if not is_multiple(axis.numel, QUAD):
        return Lanes(axis, 1)
    # Beside reductions, a node for whole rows has no lanes.
    bodies = [node._body for node in nodes if node.is_reduction() or len(axes) == 1]
    lengths = [axis.numel, *(size for body in bodies for size in [*body.var_ranges.values()][-1:])]
    fits = not is_strided and all(is_multiple(size, WIDE) for size in lengths)
    return Lanes(
        axis, WIDE if fits and _has_only_halves(nodes, sympy.prod(x.numel for x in axes)) else QUAD
    )
