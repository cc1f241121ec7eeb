"""Finds which accesses of a thread's four neighbouring elements make one vector."""

from dataclasses import dataclass
from typing import Any

import sympy
from torch._inductor.virtualized import V

LANES = 4


def is_multiple(expression: sympy.Expr) -> bool:
    """Whether it is sure to be a multiple of the lanes, whatever the sizes."""
    terms = sympy.Add.make_args(sympy.expand(expression))
    return all(V.graph.sizevars.statically_known_multiple_of(term, LANES) for term in terms)


@dataclass(frozen=True)
class Lanes:
    """Of one axis, whose index Inductor has split into coordinates. The first lane's is aligned."""

    axis: Any
    count: int

    def varies(self, coordinate: Any) -> bool:
        return (
            self.count > 1 and coordinate.root is self.axis and not is_multiple(coordinate.divisor)
        )

    def counts_up(self, coordinate: Any) -> bool:
        """Whether it grows by one from lane to lane, and never wraps among them."""
        return (
            self.varies(coordinate) and coordinate.divisor == 1 and is_multiple(coordinate.length)
        )

    def is_vector(self, index: sympy.Expr, coordinates: list[Any]) -> bool:
        varying = list(filter(self.varies, coordinates))
        if not varying or not all(map(self.counts_up, varying)):
            return False
        symbols = [coordinate.symbol() for coordinate in varying]
        rest, moving = sympy.expand(index).as_independent(*symbols, as_Add=True)
        return moving in symbols and is_multiple(rest)
