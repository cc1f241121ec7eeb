"""The GLSL of one fused kernel: a thread for a few neighbours, or a team for each row."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch._inductor.codegen.common import CSEVariable, DeferredLine
from torch._inductor.codegen.simd import SIMDKernel
from torch._inductor.utils import IndentedBuffer
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet
from torch.utils._sympy.symbol import SymT, free_symbol_is_type

from torch_vk import vk
from torch_vk._inductor.dtypes import type_of, vector_of
from torch_vk._inductor.expressions import Printer
from torch_vk._inductor.lanes import LANES, Lanes, is_multiple
from torch_vk._inductor.operators import GlslOperators, cast, header_lines
from torch_vk._inductor.reductions import reducer_for
from torch_vk._inductor.runtime import Mapping

_BAD_INDEX = "index {value} is out of bounds for size {limit}"


@dataclass
class _Pass:
    """What surrounds the code for one element, in one loop over the axis that has the lanes."""

    coordinates: OrderedSet[Any] = field(default_factory=OrderedSet)
    before_loop: IndentedBuffer = field(default_factory=IndentedBuffer)
    before_lanes: IndentedBuffer = field(default_factory=IndentedBuffer)
    after_lanes: IndentedBuffer = field(default_factory=IndentedBuffer)
    after_loop: IndentedBuffer = field(default_factory=IndentedBuffer)
    # The loads that stand before the lanes, by their code.
    loaded: dict[str, str] = field(default_factory=dict)


class GlslKernel(SIMDKernel[CSEVariable]):
    overrides = GlslOperators

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.printer = Printer()
        self.reduces = self.features.is_reduction()
        axis = self.range_trees[-1 if self.reduces else 0]
        self.lanes = Lanes(axis, LANES if is_multiple(axis.numel) else 1)
        self._pass = _Pass()
        self._row_coordinates = OrderedSet[Any]()
        self._row_stores = IndentedBuffer()
        self._seen_by_all = OrderedSet[CSEVariable]()
        self._includes = OrderedSet(["ops/compiled/pointwise.glsl"])
        self._team_reductions: dict[tuple[str, str], str] = {}
        self._faults = OrderedSet[str]()
        self._uses_doubles = False
        self._branches = 0
        # Whether a check has been made of something that is no loaded index.
        self._checks_offsets = False
        # The bytes that lie next to each other along a row, and across rows.
        self._neighbours = Counter[bool]()

    # What the operators call.

    def computable(self, dtype: torch.dtype) -> torch.dtype:
        """Where there are no doubles, only Python's numbers come this far as float64."""
        if dtype != torch.float64:
            return dtype
        device = V.graph.get_current_device_or_throw()
        self._uses_doubles = vk.get_device_properties(device).has_float64
        return dtype if self._uses_doubles else torch.float32

    def emit(self, code: str, dtype: torch.dtype) -> CSEVariable:
        dtype = self.computable(dtype)
        key = f"{dtype}: {code}"
        if (variable := self.cse.try_get(key)) is None:
            variable = self.cse.newvar(dtype=dtype)
            self.cse.put(key, variable)
            self.compute.writeline(f"{type_of(dtype)} {variable} = {code};")
        return variable

    def include(self, file: str) -> None:
        self._includes.add(file)

    def may_fault(self, cause: str) -> None:
        self._faults.add(cause)

    def index_of(self, index: sympy.Expr) -> sympy.Expr:
        """Simplifies it, and has its coordinates declared."""
        index = self.prepare_indexing(sympy.sympify(index))
        for coordinate in self._coordinates_of(index):
            on_lanes = coordinate.root is self.lanes.axis
            (self._pass.coordinates if on_lanes else self._row_coordinates).add(coordinate)
        return index

    def masked(self, mask: str, body: Callable[[], Any], other: Any) -> CSEVariable:
        """A real branch, since the body may load from outside its tensor."""
        outer, inner = self.compute, IndentedBuffer()
        numbers = self.cse.iter_buffer_ids
        self._branches += 1
        with self.swap_buffers(inner):
            self.cse.iter_buffer_ids = numbers
            value = body()
        self._branches -= 1
        result = self.cse.newvar(dtype=value.dtype)
        outer.writeline(f"{type_of(value.dtype)} {result} = {cast(other, value.dtype)};")
        outer.writeline(f"if ({mask}) {{")
        with outer.indent():
            outer.splice(inner)
            outer.writeline(f"{result} = {value};")
        outer.writeline("}")
        return result

    # What Inductor calls.

    def dtype_to_str(self, dtype: torch.dtype) -> str:
        return type_of(dtype)

    def codegen_iteration_ranges_entry(self, entry: Any) -> None:
        """Each pass declares the coordinates that it turns out to use."""

    def check_bounds(self, expr: sympy.Expr, size: sympy.Expr, lower: bool, upper: bool) -> None:
        if not lower and not upper:
            return
        index, limit = (self.printer.integer(self.index_of(x), "int64_t") for x in (expr, size))
        self._checks_offsets |= not free_symbol_is_type(expr, SymT.TMP)
        self._check(f"check_index({index}, {limit});", _BAD_INDEX)

    def device_assert_async(self, cond: CSEVariable, msg: str) -> None:
        self._check(f"check({cast(cond, torch.bool)}, 0, 0);", msg)

    def indirect_load(self, name: str, index: sympy.Expr) -> CSEVariable:
        return self.load(name, index)

    def load(self, name: str, index: sympy.Expr) -> CSEVariable:
        if name in self.store_buffer_names:  # Within a branch, Inductor loses track of this.
            self.must_keep_buffers.add(name)
        tensor, dtype = self.args.input(name), V.graph.get_dtype(name)
        index = self.index_of(index)
        offset, kind = self.printer.integer(index), type_of(self.computable(dtype))
        code = f"{kind}(load_{tensor}_at({offset}))"
        self._note_neighbours(index, dtype)
        coordinates = self._coordinates_of(index)
        if self._needs_check(index):
            code = f"sound ? {code} : {kind}(0)"
        elif self._branches == 0 and self._has_lanes():
            if self.lanes.is_vector(index, coordinates):
                four = vector_of(dtype)
                vector = self._load_once(four, f"LOAD4({tensor}, {four}, {offset})")
                code = f"{kind}({vector}[lane])"
            elif not any(map(self.lanes.varies, coordinates)):
                code = self._load_once(kind, code)
        return self.emit(code, dtype)

    def store(self, name: str, index: sympy.Expr, value: CSEVariable, mode: Any = None) -> None:
        tensor, dtype = self.args.output(name), V.graph.get_dtype(name)
        index = self.index_of(index)
        offset = self.printer.integer(index)
        number = cast(value, self.computable(dtype))
        number = f"int({number})" if dtype == torch.bool else number
        if mode == "atomic_add":
            self.include("glsl/atomics.glsl")
        elif mode is not None:
            raise NotImplementedError(f'torch.compile for "vk" cannot store with {mode}')
        line = f"{'add' if mode else 'store'}_{tensor}_at({offset}, {number});"
        is_plain = not mode and not self._needs_check(index) and self._branches == 0
        line = f"if (sound) {line}" if self._needs_check(index) else line
        if self.reduces and not self.inside_reduction:
            self._row_stores.writeline(DeferredLine(name, line))
        elif is_plain and self.lanes.is_vector(index, self._coordinates_of(index)):
            vector = self.cse.newvar(dtype=dtype)
            self._pass.before_lanes.writeline(DeferredLine(name, f"{vector_of(dtype)} {vector};"))
            self.compute.writeline(DeferredLine(name, f"{vector}[lane] = {number};"))
            line = f"STORE4({tensor}, {offset}, {vector})"
            self._pass.after_lanes.writeline(DeferredLine(name, line))
        else:
            self.compute.writeline(DeferredLine(name, line))

    def reduction(
        self, dtype: torch.dtype, src_dtype: torch.dtype, reduction_type: Any, value: Any
    ) -> Any:
        key = src_dtype, reduction_type, value
        if key in self.cse.reduction_cache:
            return self.cse.reduction_cache[key]
        dtype = self.computable(dtype)
        reducer = reducer_for(reduction_type, self.computable(src_dtype), dtype)
        of_team = self._team_reductions.setdefault(
            (reducer.type, reducer.combine), f"team_total{len(self._team_reductions)}"
        )
        total = self.cse.newvar(dtype=dtype)
        term = reducer.term.format(*(value if isinstance(value, tuple) else (value,)))
        self._pass.before_loop.writeline(f"{reducer.type} {total} = {reducer.nothing};")
        self.compute.writeline(f"{total} = {reducer.combine}({total}, {term});")
        self._pass.after_loop.writeline(f"{total} = {of_team}({total});")
        results = tuple(self.cse.newvar(dtype=dtype) for _ in reducer.results)
        for result, code in zip(results, reducer.results, strict=True):
            self._pass.after_loop.writeline(f"{type_of(dtype)} {result} = {code.format(total)};")
        self.cse.reduction_cache[key] = results if len(results) > 1 else results[0]  # type: ignore[assignment]
        return self.cse.reduction_cache[key]

    def codegen_body(self) -> None:
        """Ends a pass, or the code for whole rows that stands between two."""
        work, self._pass = self._pass, _Pass()
        if self.reduces and not self.inside_reduction:
            self.body.splice(self.compute)
        elif self.compute:
            self.body.splice(work.before_loop)
            self.body.writeline("FOR_SHARE_OF_ROW {" if self.reduces else "FOR_SHARE {")
            with self.body.indent():
                self._write_lanes(work)
            self.body.writeline("}")
            self.body.splice(work.after_loop)
        self.compute.clear()
        # What a loop has declared ends with it.
        self.cse.invalidate(self._row_values())

    def codegen_kernel(self, name: str | None = None) -> str:
        self.codegen_body()
        code = IndentedBuffer()
        if self.reduces:
            self.include("ops/compiled/reductions.glsl")
        code.writelines(header_lines(self._includes))
        for (kind, combine), function in self._team_reductions.items():
            code.writeline(f"DECLARE_TEAM_REDUCTION({function}, {kind}, {combine})")
        code.writeline("void main() {")
        with code.indent():
            if self.reduces:
                code.writeline("Index xindex = find_row();")
                self._declare(code, self._row_coordinates)
            code.splice(self.body)
            if self.reduces:
                # No member may still have to read what the first overwrites.
                code.writelines(["barrier();"] * bool(self.mutations))
                code.writeline("if (!leads_row()) return;")
                code.splice(self._row_stores)
        code.writeline("}")
        return str(code.getvalue())

    def definition(self, name: str, source: str) -> str:
        """The Python that makes the kernel, also from Inductor's cache."""
        inputs, outputs = self._tensors()
        is_strided = self._neighbours[False] > self._neighbours[True]
        mapping = (
            (Mapping.STRIDED_ROWS if is_strided else Mapping.ROWS)
            if self.reduces
            else Mapping.POINTWISE
        )
        arguments = {
            "uses_doubles": self._uses_doubles,
            "mapping": int(mapping),
            "lanes": self.lanes.count,
            "tensors": [*inputs.values(), *outputs.values()],
            "inputs": len(inputs),
            "fault": ", or ".join(self._faults),
            "is_index_error": list(self._faults) == [_BAD_INDEX],
        }
        listed = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
        return f"define_kernel({name!r}, r'''\n{source}''', {listed})"

    def call_kernel(self, name: str, node: Any = None, deallocate_ws: bool = True) -> None:
        wrapper = V.graph.wrapper_code
        extents = [self.features.numel, self.features.reduction_numel]
        for expression in (*extents, *self.printer.sizes, *self.printer.numbers):
            for symbol in sympy.sympify(expression).free_symbols:
                wrapper.ensure_size_computed(symbol)
        tensors = [tensor for group in self._tensors() for tensor in group]
        rows, length = map(wrapper.codegen_sizevar, extents)
        lists = (self.printer.sizes, self.printer.numbers)
        sizes, numbers = (", ".join(map(wrapper.codegen_sizevar, values)) for values in lists)
        wrapper.writeline(
            f"{name}([{', '.join(tensors)}], {rows}, {length}, [{sizes}], [{numbers}])"
        )

    # The rest is our own.

    def _tensors(self) -> tuple[dict[str, str], dict[str, str]]:
        """The inputs and the outputs: their names in Python, and in GLSL."""
        inputs, outputs = (
            {outer: inner for outer, inner in group.items() if isinstance(inner, str)}
            for group in (self.args.input_buffers, self.args.output_buffers)
        )
        return inputs, outputs

    def _coordinates_of(self, index: sympy.Expr) -> list[Any]:
        known = self.range_tree_nodes
        return [known[symbol] for symbol in sorted(index.free_symbols, key=str) if symbol in known]

    def _has_lanes(self) -> bool:
        return self.lanes.count > 1 and (self.inside_reduction or not self.reduces)

    def _needs_check(self, index: sympy.Expr) -> bool:
        return self._checks_offsets or bool(free_symbol_is_type(index, SymT.TMP))

    def _check(self, line: str, cause: str) -> None:
        self.may_fault(cause)
        if self.cse.try_get(line) is None:
            self.cse.put(line, self.cse.newvar(dtype=torch.bool))
            self.compute.writeline(line)

    def _load_once(self, kind: str, code: str) -> str:
        if code not in self._pass.loaded:
            self._pass.loaded[code] = str(self.cse.newvar(dtype=torch.bool))
            self._pass.before_lanes.writeline(f"{kind} {self._pass.loaded[code]} = {code};")
        return self._pass.loaded[code]

    def _note_neighbours(self, index: sympy.Expr, dtype: torch.dtype) -> None:
        coordinates = self._coordinates_of(index)
        if len({coordinate.is_reduction for coordinate in coordinates}) < 2:
            return
        for coordinate in coordinates:
            if coordinate.divisor == 1 and sympy.expand(index).coeff(coordinate.symbol()) == 1:
                self._neighbours[coordinate.is_reduction] += dtype.itemsize

    def _row_values(self) -> OrderedSet[CSEVariable]:
        """The variables that later passes can still see."""
        if self.reduces and not self.inside_reduction:
            self._seen_by_all |= OrderedSet(self.cse._cache.values())
        for results in self.cse.reduction_cache.values():
            self._seen_by_all |= OrderedSet(results if isinstance(results, tuple) else [results])
        return self._seen_by_all

    def _declare(self, code: IndentedBuffer, coordinates: Any) -> None:
        for coordinate in coordinates:
            code.writeline(f"Index {coordinate.name} = {self.printer.integer(coordinate.expr)};")

    def _write_lanes(self, work: _Pass) -> None:
        code, index = self.body, self.lanes.axis.index_sym()
        code.writeline(f"Index {index} = first;")
        self._declare(code, work.coordinates)
        code.splice(work.before_lanes)
        code.writeline("FOR_LANES {")
        with code.indent():
            code.writeline(f"Index {index} = first + lane;")
            for coordinate in filter(self.lanes.counts_up, work.coordinates):
                code.writeline(f"Index {coordinate.name} = {coordinate.name} + lane;")
            varying = filter(self.lanes.varies, work.coordinates)
            self._declare(code, [x for x in varying if not self.lanes.counts_up(x)])
            code.splice(self.compute)
        code.writeline("}")
        code.splice(work.after_lanes)
