"""Inductor's sympy expressions, for sizes and offsets, as GLSL."""

import functools

import sympy
import torch
from torch.utils._sympy import functions
from torch.utils._sympy.symbol import SymT, symbol_is_type

from torch_vk._inductor.dtypes import literal

_OF_THE_HOST = (
    SymT.SIZE,
    SymT.PRECOMPUTED_SIZE,
    SymT.UNBACKED_INT,
    SymT.FLOAT,
    SymT.UNBACKED_FLOAT,
)
_ROUNDINGS = {
    sympy.floor: "math_floor",
    sympy.ceiling: "math_ceil",
    functions.FloorToInt: "math_floor",
    functions.CeilToInt: "math_ceil",
    functions.TruncToInt: "math_trunc",
    functions.RoundToInt: "math_round",
}
_EXTREMES = {sympy.Min: "min", sympy.Max: "max", functions.Min: "min", functions.Max: "max"}


class Printer:
    """Whatever depends on no thread is left to the host, and becomes an argument of the kernel."""

    def __init__(self) -> None:
        self.sizes: list[sympy.Expr] = []
        self.numbers: list[sympy.Expr] = []

    def integer(self, expression: sympy.Expr, kind: str = "Index") -> str:
        """`kind` is the type to compute in."""
        expression = sympy.sympify(expression)
        if expression.is_Integer:
            wide = literal(int(expression), torch.int64)
            return f"{kind}({expression if abs(expression) < 2**31 else wide})"
        if (
            not expression.is_integer
            and not expression.is_Symbol
            and type(expression) not in _ROUNDINGS
        ):
            return f"{kind}({self.real(expression)})"
        if self._is_of_the_host(expression):
            return f"{kind}(args.sizes[{self._place(self.sizes, expression)}])"
        if expression.is_Symbol:
            return f"{kind}({expression})"
        if rounding := _ROUNDINGS.get(type(expression)):
            return f"{kind}({rounding}({self.real(expression.args[0])}))"
        if isinstance(expression, functions.Where):
            first, second = (self.integer(part, kind) for part in expression.args[1:])
            return f"({self.condition(expression.args[0])} ? {first} : {second})"
        parts = [self.integer(part, kind) for part in expression.args]
        sign = "unsigned" if all(part.is_nonnegative for part in expression.args) else "floor"
        match expression:
            case functions.ModularIndexing():
                return f"{sign}_mod({sign}_div({parts[0]}, {parts[1]}), {parts[2]})"
            case functions.FloorDiv():
                return f"{sign}_div({parts[0]}, {parts[1]})"
            case functions.Mod() | functions.PythonMod() | sympy.Mod():
                return f"{sign}_mod({parts[0]}, {parts[1]})"
            case sympy.Pow() | functions.PowByNatural() if expression.args[1].is_Integer:
                return f"({' * '.join([parts[0]] * int(expression.args[1]))})"
        return self._of_parts(expression, parts)

    def real(self, expression: sympy.Expr) -> str:
        if expression.is_Number:
            return f"Real({literal(float(expression), torch.float32)})"
        if expression.is_integer:
            return f"Real({self.integer(expression, 'int64_t')})"
        if self._is_of_the_host(expression):
            return f"args.number{self._place(self.numbers, expression)}"
        parts = [self.real(part) for part in expression.args]
        match expression:
            case functions.ToFloat():
                return parts[0]
            case functions.IntTrueDiv() | functions.FloatTrueDiv():
                return f"op_div({parts[0]}, {parts[1]})"
            case sympy.Pow() | functions.FloatPow():
                return f"op_pow({parts[0]}, {parts[1]})"
        return self._of_parts(expression, parts)

    def condition(self, expression: sympy.Basic) -> str:
        if isinstance(expression, sympy.Rel):
            left, right = (self.integer(side, "int64_t") for side in expression.args)
            return f"({left} {expression.rel_op} {right})"
        if isinstance(expression, sympy.And | sympy.Or):
            joint = " && " if isinstance(expression, sympy.And) else " || "
            return f"({joint.join(map(self.condition, expression.args))})"
        return f"({self.integer(expression)} != 0)"

    @staticmethod
    def _of_parts(expression: sympy.Expr, parts: list[str]) -> str:
        if extreme := _EXTREMES.get(type(expression)):
            return functools.reduce(lambda first, second: f"{extreme}({first}, {second})", parts)
        match expression:
            case sympy.Add():
                return f"({' + '.join(parts)})"
            case sympy.Mul():
                return f"({' * '.join(parts)})"
            case sympy.Abs():
                return f"abs({parts[0]})"
            case functions.Identity():
                return parts[0]
        raise NotImplementedError(f'torch.compile for "vk" cannot compute the index {expression}')

    @staticmethod
    def _is_of_the_host(expression: sympy.Expr) -> bool:
        return all(symbol_is_type(symbol, _OF_THE_HOST) for symbol in expression.free_symbols)

    @staticmethod
    def _place(arguments: list[sympy.Expr], expression: sympy.Expr) -> int:
        if expression not in arguments:
            arguments.append(expression)
        return arguments.index(expression)
