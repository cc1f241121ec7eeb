"""Flex attention's score_mod and mask_mod, which are graphs of single numbers, in GLSL."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._inductor.codegen.common import CSEVariable
from torch._inductor.virtualized import V
from torch.fx import GraphModule, Node
from torch.utils._ordered_set import OrderedSet
from torch.utils._sympy.value_ranges import ValueRanges

from torch_vk._inductor.dtypes import GLSL_TYPES, type_of
from torch_vk._inductor.lanes import LaneFacts
from torch_vk._inductor.operators import GlslOperators, cast, common_dtype, header_lines

ops: Any = GlslOperators
_PLACE = ("batch", "head", "query", "key")
_SAME_NAME = """
    abs acos acosh asin asinh atan atan2 atanh bitwise_and bitwise_left_shift bitwise_not bitwise_or
    bitwise_right_shift bitwise_xor ceil cos cosh erf erfc exp exp2 expm1 floor fmod log log10 log1p
    log2 maximum minimum mul neg pow reciprocal relu remainder rsqrt sigmoid sign sin sinh sqrt tan
    tanh trunc"""
_DIVISIONS = {None: ops.truediv, "floor": ops.floordiv, "trunc": ops.truncdiv}
_TESTS = "eq ne lt le gt ge isnan isinf logical_and logical_not logical_or logical_xor"
_COPIES = "_to_copy alias clone convert_element_type detach lift_fresh_copy"


def _times(x: Any, alpha: Any) -> Any:
    return x if alpha == 1 else ops.mul(x, alpha)


# These take operands that have the result's dtype.
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: getattr(ops, name) for name in _SAME_NAME.split()},
    "add": lambda x, y, alpha=1: ops.add(x, _times(y, alpha)),
    "sub": lambda x, y, alpha=1: ops.sub(x, _times(y, alpha)),
    "div": lambda x, y, rounding_mode=None: _DIVISIONS[rounding_mode](x, y),
    "clamp_min": ops.maximum,
    "clamp_max": ops.minimum,
}
# These convert for themselves.
_OTHERS: dict[str, Callable[..., Any]] = {
    **{name: getattr(ops, name) for name in (*_TESTS.split(), "where")},
    **{name: lambda x, *_, **__: x for name in (*_COPIES.split(), "scalar_tensor")},
    "full": lambda _size, x, **_: x,
}


class NoCode(Exception):
    """A graph holds something that has no GLSL here."""


@dataclass
class _Captured:
    """A tensor, with the coordinates that have been chosen so far."""

    name: str
    value: torch.Tensor
    at: tuple[str, ...] = ()


class Modifiers:
    """Writes what src/ops/flash/blocks.glsl calls. To the operators it stands for a kernel."""

    def __init__(self) -> None:
        self.tensors: list[torch.Tensor] = []
        self.numbers: list[Any] = []
        self._includes = OrderedSet(["ops/compiled/pointwise.glsl"])
        self._lines: list[str] = []
        self._of_scores = {"score"}
        self.facts = LaneFacts()

    def code(self) -> list[str]:
        return [*header_lines(self._includes), *self._lines]

    def add_score_mod(self, graph: GraphModule, captured: Sequence[Any]) -> None:
        score = graph.graph.find_nodes(op="placeholder")[0]
        if torch.utils._pytree.tree_leaves(graph.graph.output_node().args)[0] is score:
            self._lines.append("#define KEEPS_SCORES")
        self._define("score_mod", graph, self._capture(captured), torch.float32)

    def add_score_slope(self, joint_graph: GraphModule | None, captured: Sequence[Any]) -> None:
        """The joint graph takes a gradient after the place."""
        if joint_graph is None:
            self._lines.append("#define score_slope(score, place) 1.0")
        else:
            self._define("score_slope", joint_graph, [1.0, *self._capture(captured)], torch.float32)

    def add_mask_mod(self, graph: GraphModule, captured: Sequence[Any]) -> None:
        self._define("mask_mod", graph, self._capture(captured), torch.bool)

    # What the operators call.

    def computable(self, dtype: torch.dtype) -> torch.dtype:
        if dtype not in GLSL_TYPES or dtype == torch.float64:
            raise NoCode(dtype)
        return dtype

    def emit(self, code: str, dtype: torch.dtype) -> CSEVariable:
        name = f"tmp{len(self._lines)}"
        words = set(re.findall(r"\w+", code))
        if dtype.is_floating_point and not words.isdisjoint(self._of_scores):
            # A score is not exact anyway, and a correctly rounded quotient costs more than it does.
            self._of_scores.add(name)
            code = code.replace("op_div(", "real_div(")
        self._lines.append(f"  {type_of(self.computable(dtype))} {name} = {code};")
        return CSEVariable(name, ValueRanges.unknown(), dtype)

    def include(self, file: str) -> None:
        self._includes.add(file)

    def may_fault(self, cause: str) -> None:
        """The kernel always may."""

    # The rest is our own.

    def _capture(self, values: Sequence[Any]) -> list[Any]:
        known: list[Any] = []
        for value in values:
            if isinstance(value, int | torch.SymInt):
                known.append(f"args.numbers[{len(self.numbers)}]")
                self.numbers.append(value)
            elif isinstance(value, torch.Tensor) and value.device.type == "vk":
                self.computable(value.dtype)
                if not any(value is tensor for tensor in self.tensors):
                    self.tensors.append(value)
                number = [value is tensor for tensor in self.tensors].index(True)
                known.append(_Captured(f"captured{number}", value))
            else:
                raise NoCode(value)
        return known

    def _define(self, name: str, module: GraphModule, rest: list[Any], dtype: torch.dtype) -> None:
        parameters = {"score": torch.float32} if dtype == torch.float32 else {}
        parameters |= dict.fromkeys(_PLACE, torch.int32)
        listed = ", ".join(f"{type_of(kind)} {word}" for word, kind in parameters.items())
        self._lines.append(f"{type_of(dtype)} {name}({listed}) {{")
        with V.set_kernel_handler(self):
            given = [self.emit(word, kind) for word, kind in parameters.items()]
            given += [self.emit(x, torch.int64) if isinstance(x, str) else x for x in rest]
            values = dict(zip(module.graph.find_nodes(op="placeholder"), given, strict=True))

            def value_of(node: Any) -> Any:
                if isinstance(node, Node) and node not in values:
                    values[node] = self._evaluate(node, value_of)
                return self._loaded(values[node]) if isinstance(node, Node) else node

            result = torch.utils._pytree.tree_leaves(module.graph.output_node().args)[0]
            # A score that nothing reads has no gradient.
            self._lines += [
                f"  return {cast(0 if result is None else value_of(result), dtype)};",
                "}",
            ]

    def _loaded(self, value: Any) -> Any:
        if not isinstance(value, _Captured) or len(value.at) < value.value.dim():
            return value
        kind = type_of(value.value.dtype)
        load = f"{kind}(load_{value.name}({', '.join(value.at)}))"
        return self.emit(f"sound ? {load} : {kind}(0)", value.value.dtype)

    def _indexed(self, tensor: Any, indices: Sequence[Any]) -> _Captured:
        if not isinstance(tensor, _Captured):
            raise NoCode(tensor)
        at = tensor.at
        for index in indices:
            if not isinstance(index, CSEVariable | int) or common_dtype(index) == torch.bool:
                raise NoCode(index)
            size, number = f"{tensor.name}_size({len(at)})", cast(index, torch.int64)
            wrapped = self.emit(f"{number} < 0 ? {number} + {size} : {number}", torch.int64)
            self._lines.append(f"  check({wrapped} >= 0 && {wrapped} < {size}, {number}, {size});")
            at += (str(wrapped),)
        return _Captured(tensor.name, tensor.value, at)

    def _evaluate(self, node: Node, value_of: Callable[[Any], Any]) -> Any:
        name = getattr(getattr(node.target, "overloadpacket", node.target), "__name__", "")
        arguments: Any = torch.fx.map_arg(node.args, value_of)
        keywords: Any = torch.fx.map_arg(node.kwargs, value_of)
        if name == "index":
            return self._indexed(*arguments)
        if name == "select" and arguments[1] == 0:
            return self._indexed(arguments[0], arguments[2:])
        result = node.meta.get("val")
        if isinstance(result, torch.SymInt) and node.target in _OF_SIZES:
            return _OF_SIZES[node.target](*arguments)
        if not isinstance(result, torch.Tensor) or result.dim() > 0:
            raise NoCode(node)
        if any(isinstance(x, _Captured) for x in arguments):
            raise NoCode(node)
        if name in _ARITHMETIC:
            # 16-bit floats are not rounded on the way.
            dtype = torch.float32 if result.is_floating_point() else result.dtype
            self.computable(result.dtype)
            return _ARITHMETIC[name](*(ops.to_dtype(x, dtype) for x in arguments), **keywords)
        if name not in _OTHERS:
            raise NoCode(node)
        keeps_score = result.is_floating_point() and name not in (
            "_to_copy",
            "convert_element_type",
        )
        value = _OTHERS[name](*arguments, **keywords)
        return ops.to_dtype(value, torch.float32 if keeps_score else result.dtype)


_OF_SIZES: dict[Any, Callable[..., Any]] = {
    operator.add: ops.add,
    operator.sub: ops.sub,
    operator.mul: ops.mul,
    operator.neg: ops.neg,
    operator.floordiv: ops.floordiv,
    operator.mod: ops.remainder,
}
