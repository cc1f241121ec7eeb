"""Inductor's scalar operations, as calls of the GLSL functions that eager mode uses."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import sympy
import torch
from torch._inductor.codegen.common import CSEVariable, OpOverrides
from torch._inductor.utils import sympy_index_symbol
from torch._inductor.virtualized import V

from torch_vk._inductor.dtypes import literal, narrowed, type_of

_INTEGERS = "ops/compiled/integers.glsl"
_RANDOM = "ops/compiled/random.glsl"
# By their file, the functions of floats that are op_ and the same name.
_FUNCTIONS = {
    "glsl/operators.glsl": """
        acos acosh asin asinh atan atan2 atanh copysign cos cosh erf exp exp2 expm1 hypot log log10
        log1p log2 reciprocal rsqrt sigmoid sin sinh sqrt tan tanh""",
    "glsl/operators/error_function.glsl": "erfc erfcx erfinv log_ndtr ndtri",
    "glsl/operators/gamma.glsl": "digamma igamma igammac lgamma zeta",
    "glsl/operators/bessel.glsl": """
        airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1 i0 i0e i1 i1e modified_bessel_k0
        modified_bessel_k1 scaled_modified_bessel_k0 scaled_modified_bessel_k1
        spherical_bessel_j0""",
    "glsl/operators/polynomials.glsl": """
        chebyshev_t chebyshev_u chebyshev_v chebyshev_w shifted_chebyshev_t shifted_chebyshev_u
        shifted_chebyshev_v shifted_chebyshev_w hermite_h hermite_he laguerre legendre""",
}
_FILES = {name: file for file, names in _FUNCTIONS.items() for name in names.split()}
# Inductor's other names for those.
_SYNONYMS = {
    "gammainc": "igamma",
    "gammaincc": "igammac",
    "modified_bessel_i0": "i0",
    "modified_bessel_i1": "i1",
    "laguerre_polynomial_l": "laguerre",
    "legendre_polynomial_p": "legendre",
    **{
        "_polynomial_".join(n.rsplit("_", 1)): n
        for n in _FILES
        if "chebyshev" in n or "hermite" in n
    },
}
# The code for floats, for integers and for bools. $ is the width of an integer in bits.
_BY_KIND = {
    "add": ("{} + {}", "{} + {}", "{} || {}"),
    "sub": ("{} - {}", "{} - {}", "{} != {}"),
    "mul": ("{} * {}", "{} * {}", "{} && {}"),
    "fma": ("fma({}, {}, {})", "{} * {} + {}", "{} && {} || {}"),
    "neg": ("-{}", "-{}", "{}"),
    "abs": ("abs({})", "abs({})", "{}"),
    "sign": ("op_sign({})", "sign({})", "{}"),
    "relu": ("op_relu({})", "max({}, 0)", "{}"),
    "maximum": ("op_maximum({}, {})", "max({}, {})", "{} || {}"),
    "minimum": ("op_minimum({}, {})", "min({}, {})", "{} && {}"),
    "pow": ("op_pow({}, {})", "op_pow({}, {})", "{} || !{}"),
    "bitwise_and": ("", "{} & {}", "{} && {}"),
    "bitwise_or": ("", "{} | {}", "{} || {}"),
    "bitwise_xor": ("", "{} ^ {}", "{} != {}"),
    "bitwise_not": ("", "~{}", "!{}"),
    "bitwise_left_shift": ("", "op_lshift({}, {}, $)", ""),
    "bitwise_right_shift": ("", "op_rshift({}, {}, $)", ""),
    **{name: (f"op_{name}({{}})", "{}", "{}") for name in ("ceil", "floor", "round", "trunc")},
}
_DIVISIONS = {
    "floordiv": "floor_divide",
    "truncdiv": "div_trunc",
    "fmod": "fmod",
    "remainder": "remainder",
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_LOGIC = {
    "logical_and": "{} && {}",
    "logical_or": "{} || {}",
    "logical_xor": "{} != {}",
    "logical_not": "!{}",
}
_ALIASES = {
    "and_": "bitwise_and",
    "or_": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
    "mod": "fmod",
    "int_truediv": "truediv",
    "div_rn": "truediv",
}
_TO_BITS = {
    torch.float16: "packHalf2x16(vec2({}, 0))",
    torch.bfloat16: "bfloat16_bits({})",
    torch.float32: "floatBitsToInt({})",
    torch.float64: "doubleBitsToInt64({})",
}
_FROM_BITS = {
    torch.float16: "unpackHalf2x16(uint({})).x",
    torch.bfloat16: "uintBitsToFloat(uint({}) << 16)",
    torch.float32: "intBitsToFloat({})",
    torch.float64: "int64BitsToDouble({})",
}

# What takes dozens of instructions.
COSTLY = {*_FILES, *_SYNONYMS, *_DIVISIONS, "truediv", "div_rn", "pow", "inline_asm_elementwise"}
_OFFSETS = (torch.int32, torch.int64)

# An operand is a variable, or now and then a Python number.
Operand = Any


def header_lines(files: Iterable[str]) -> list[str]:
    """The integers' file must be the last."""
    return [f'#include "{file}"' for file in sorted(files, key=lambda file: file == _INTEGERS)]


def _emit(code: str, dtype: torch.dtype) -> CSEVariable:
    variable: CSEVariable = V.kernel.emit(code, dtype)
    return variable


def common_dtype(*operands: Operand) -> torch.dtype:
    dtypes = [x.dtype for x in operands if isinstance(x, CSEVariable) and x.dtype is not None]
    if any(isinstance(x, float) for x in operands):
        dtypes.append(torch.float32)
    return functools.reduce(torch.promote_types, dtypes or [torch.int64])


def cast(operand: Operand, dtype: torch.dtype) -> str:
    """The operand in the dtype's GLSL type."""
    dtype = V.kernel.computable(dtype)
    if not isinstance(operand, CSEVariable):
        return literal(operand, dtype)
    assert operand.dtype is not None
    kind = type_of(dtype)
    return str(operand) if type_of(operand.dtype) == kind else f"{kind}({operand})"


def _of_floats(code: str, *operands: Operand) -> CSEVariable:
    """The functions exist only for the kernel's widest float, which is Real."""
    dtype = common_dtype(*operands)
    dtype = dtype if dtype.is_floating_point else torch.float32
    parts = [cast(operand, dtype) for operand in operands]
    if "op_" in code:
        parts = [f"Real({part})" for part in parts]
    return _emit(f"{type_of(dtype)}({code.format(*parts)})", dtype)


def _by_kind(codes: tuple[str, str, str], *operands: Operand) -> CSEVariable:
    dtype = common_dtype(*operands)
    if dtype.is_floating_point:
        return _of_floats(codes[0], *operands)
    parts = [cast(operand, dtype) for operand in operands]
    if dtype == torch.bool:
        result = _emit(codes[2].format(*parts), dtype)
        V.kernel.facts.note_logic(result, operands)
        return result
    if "op_" in codes[1]:
        V.kernel.include(_INTEGERS)
    return _emit(
        narrowed(codes[1].replace("$", str(8 * dtype.itemsize)).format(*parts), dtype), dtype
    )


def _call(name: str, *operands: Operand) -> CSEVariable:
    V.kernel.include(_FILES[name])
    return _of_floats(f"op_{name}({', '.join(['{}'] * len(operands))})", *operands)


def _divide(name: str, dividend: Operand, divisor: Operand) -> CSEVariable:
    if not common_dtype(dividend, divisor).is_floating_point:
        V.kernel.may_fault("ZeroDivisionError")
    code = f"op_{name}({{}}, {{}})"
    return _by_kind((code, code, "{}"), dividend, divisor)


def _compare(relation: str, left: Operand, right: Operand) -> CSEVariable:
    dtype = torch.promote_types(common_dtype(left, right), torch.int32)
    result = _emit(f"{cast(left, dtype)} {relation} {cast(right, dtype)}", torch.bool)
    V.kernel.facts.note_comparison(result, left, relation, right)
    return result


def _logic(code: str, *operands: Operand) -> CSEVariable:
    return _emit(code.format(*(cast(operand, torch.bool) for operand in operands)), torch.bool)


def _draw(
    function: str, dtype: torch.dtype, seed: Operand, offset: Operand, *more: str
) -> CSEVariable:
    V.kernel.include(_RANDOM)
    arguments = [cast(seed, torch.int64), f"Index({offset})", *more]
    return _emit(f"{type_of(dtype)}({function}({', '.join(arguments)}))", dtype)


class GlslOperators(OpOverrides):
    @staticmethod
    def constant(value: Any, dtype: torch.dtype) -> Any:
        variable = _emit(cast(value, dtype), dtype)
        if dtype in _OFFSETS:
            V.kernel.note_index(variable, sympy.Integer(value))
        return variable

    @staticmethod
    def index_expr(expr: sympy.Expr, dtype: torch.dtype) -> Any:
        kernel = V.kernel
        expression = kernel.index_of(expr)
        if isinstance(expression, sympy.logic.boolalg.BooleanFunction | sympy.Rel):
            code = kernel.printer.condition(expression)
        elif expression.is_integer:
            code = kernel.printer.integer(
                expression, "Index" if dtype == torch.int32 else "int64_t"
            )
        else:
            code = kernel.printer.real(expression)
        variable = _emit(f"{type_of(kernel.computable(dtype))}({code})", dtype)
        if dtype in _OFFSETS:
            kernel.note_index(variable, expression)
        return variable

    value_expr = index_expr

    @staticmethod
    def to_dtype(
        x: Operand, dtype: torch.dtype, src_dtype: Any = None, use_compute_types: bool = True
    ) -> Any:
        dtype = V.kernel.computable(dtype)
        return _emit(
            narrowed(str(x), dtype) if isinstance(x, CSEVariable) else literal(x, dtype), dtype
        )

    @staticmethod
    def to_dtype_bitcast(x: Operand, dtype: torch.dtype, src_dtype: torch.dtype) -> Any:
        bits = _TO_BITS.get(src_dtype, "{}").format(cast(x, src_dtype))
        return _emit(
            _FROM_BITS[dtype].format(bits) if dtype in _FROM_BITS else narrowed(bits, dtype), dtype
        )

    @staticmethod
    def where(condition: Operand, first: Operand, second: Operand) -> Any:
        dtype = common_dtype(first, second)
        return _emit(
            f"{cast(condition, torch.bool)} ? {cast(first, dtype)} : {cast(second, dtype)}", dtype
        )

    @staticmethod
    def masked(mask: Operand, body: Callable[[], Any], other: Any) -> Any:
        return V.kernel.masked(mask, body, other)

    @staticmethod
    def truediv(dividend: Operand, divisor: Operand) -> Any:
        return _of_floats("op_div({}, {})", dividend, divisor)

    @staticmethod
    def inline_asm_elementwise(*operands: Operand, asm: str, **_: Any) -> Any:
        """Inductor passes the text through, and here it names one of eager mode's functions."""
        return _of_floats(f"{asm}({', '.join(['{}'] * len(operands))})", *operands)

    @staticmethod
    def isnan(x: Operand) -> Any:
        return _emit(f"isnan({x})" if x.dtype.is_floating_point else "false", torch.bool)

    @staticmethod
    def isinf(x: Operand) -> Any:
        return _emit(f"isinf({x})" if x.dtype.is_floating_point else "false", torch.bool)

    @staticmethod
    def signbit(x: Operand) -> Any:
        is_float = x.dtype.is_floating_point
        return _emit(f"op_signbit(Real({x}))" if is_float else f"int64_t({x}) < 0", torch.bool)

    @staticmethod
    def ndtr(x: Operand) -> Any:
        V.kernel.include(_FILES["erfc"])
        return _of_floats("0.5 * op_erfc(-T_SQRT_HALF * {})", x)

    @staticmethod
    def rand(seed: Operand, offset: Operand) -> Any:
        # In this form a compiler sees that four lanes share one draw.
        first = V.kernel.first_offset(offset)
        lane = "lane" if first else f"int({offset}) & 3"
        return _draw("generated_unit", torch.float32, seed, f"Index({first or offset}) >> 2", lane)

    @staticmethod
    def randn(seed: Operand, offset: Operand) -> Any:
        return _draw("generated_normal", torch.float32, seed, offset)

    @staticmethod
    def randint64(seed: Operand, offset: Operand, low: Operand, high: Operand) -> Any:
        bounds = (cast(bound, torch.int64) for bound in (low, high))
        return _draw("generated_integer", torch.int64, seed, offset, *bounds)

    @staticmethod
    def indirect_indexing(
        var: Operand, size: Any, check: bool = True, wrap_neg: bool = True
    ) -> sympy.Symbol:
        """Even an index that Inductor trusts is checked."""
        symbol = sympy_index_symbol(str(var))
        V.kernel.check_bounds(symbol, size, True, True)
        return symbol


def _add_operations(table: dict[str, Any], function: Callable[..., CSEVariable]) -> None:
    for name, detail in table.items():
        setattr(GlslOperators, name, staticmethod(functools.partial(function, detail)))


_add_operations({name: name for name in _FILES} | _SYNONYMS, _call)
_add_operations(_BY_KIND, _by_kind)
_add_operations(_DIVISIONS, _divide)
_add_operations(_COMPARISONS, _compare)
_add_operations(_LOGIC, _logic)
for _alias, _name in _ALIASES.items():
    setattr(GlslOperators, _alias, staticmethod(getattr(GlslOperators, _name)))
