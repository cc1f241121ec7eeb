"""One fused kernel: its loads, stores and reductions in GLSL, and the Python that calls it."""

import re
from collections.abc import Callable
from typing import Any

import sympy
import torch
from torch._inductor.codegen.common import CSEVariable, DeferredLine
from torch._inductor.utils import IndentedBuffer
from torch._inductor.virtualized import V
from torch.utils._ordered_set import OrderedSet
from torch.utils._sympy.symbol import SymT, free_symbol_is_type

from torch_vk import vk
from torch_vk._inductor.dtypes import GLSL_TYPES, type_of, vector_of
from torch_vk._inductor.epilogues import KernelCall
from torch_vk._inductor.lanes import WIDE, is_multiple
from torch_vk._inductor.loops import Loops
from torch_vk._inductor.operators import GlslOperators, cast, header_lines
from torch_vk._inductor.reductions import reducer_for

_BAD_INDEX = "index {value} is out of bounds for size {limit}"
_COSTLY_CALL = re.compile(r"\b(op_(?!relu|maximum|minimum)|generated_)")
_COST_OF_CALL, _COST_OF_LOAD = 20, 10
# With a transposed tensor, threads go down so many columns at a time.
_PATCH_WIDTHS = 16, 8, 4, 1


class GlslKernel(Loops):
    overrides = GlslOperators

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._includes = OrderedSet(["ops/compiled/pointwise.glsl"])
        self._team_reductions: dict[tuple[str, str], str] = {}
        self._uses_doubles = False
        # For each branch that is open, whether all lanes take it together.
        self._branches: list[bool] = []
        # The tensors that it loads, and whether each element only for the result at its own place.
        self._in_place: dict[str, bool] = {}
        # The coordinate along which a tensor is dense, if that is not the innermost.
        self._transposed: dict[str, Any] = {}
        # About as many instructions as it takes for an element.
        self._cost = 0
        # Whether a check has been made of something that is no loaded index.
        self._checks_offsets = False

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
            variable = self._assign(self.compute, type_of(dtype), dtype, code, self._is_on_rows())
            self.cse.put(key, variable)
            self._cost += _COST_OF_CALL if _COSTLY_CALL.search(code) else 1
        return variable

    def include(self, file: str) -> None:
        self._includes.add(file)

    def may_fault(self, cause: str) -> None:
        self._faults.add(cause)

    def masked(self, mask: Any, body: Callable[[], Any], other: Any) -> CSEVariable:
        """A real branch, since the body may load from outside its tensor."""
        outer, inner = self.compute, IndentedBuffer()
        numbers = self.cse.iter_buffer_ids
        self._branches.append(mask in self.facts.uniform)
        with self.swap_buffers(inner):
            self.cse.iter_buffer_ids = numbers
            value = body()
        self._branches.pop()
        kind, otherwise = type_of(value.dtype), cast(other, value.dtype)
        result = self._assign(outer, kind, value.dtype, otherwise, self._is_on_rows())
        outer.writeline(f"if ({cast(mask, torch.bool)}) {{")
        with outer.indent():
            outer.splice(inner)
            outer.writeline(f"{result} = {value};")
        outer.writeline("}")
        return result

    # What Inductor calls.

    def dtype_to_str(self, dtype: torch.dtype) -> str:
        return type_of(dtype)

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
        coordinates = self._coordinates_of(index)
        self._in_place[name] = self._in_place.get(name, True) and self._is_own_place(index, dtype)
        self._note_transposed(name, index)
        if self._needs_check(index):
            code = f"sound ? {code} : {kind}(0)"
        elif self._has_lanes() and self.lanes.is_vector(index, coordinates) and all(self._branches):
            is_fixed = not any(x.is_reduction for x in coordinates) and not self.mutations
            is_fixed &= self.reduces and name not in self.store_buffer_names
            code = f"{kind}(LANE({self._load_vector(name, offset, is_fixed)}))"
        elif (
            self._has_lanes()
            and not self._branches
            and not any(map(self.lanes.varies, coordinates))
        ):
            code = self._once(kind, code)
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
        is_plain = not mode and not self._needs_check(index) and not self._branches
        line = f"if (sound) {line}" if self._needs_check(index) else line
        if self._is_on_rows():
            self._row_stores.writeline(DeferredLine(name, line))
            return
        self._pass.stored.add(name)
        self._note_transposed(name, index)
        if is_plain and self.lanes.is_vector(index, self._coordinates_of(index)):
            vector = self.cse.newvar(dtype=dtype)
            for code, line in (
                (self._pass.before_lanes, f"{vector_of(dtype)} {vector}[QUADS];"),
                (self.compute, f"LANE({vector}) = {number};"),
                (self._pass.after_lanes, self._move("STORE", tensor, dtype, offset, vector)),
            ):
                code.writeline(DeferredLine(name, line))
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
        work = self._pass
        total = self._assign(work.first_totals, reducer.type, dtype, reducer.nothing, of_row=True)
        term = reducer.term.format(*(value if isinstance(value, tuple) else (value,)))
        self.compute.writeline(
            f"{total} = is_inside ? {reducer.combine}({total}, {term}) : {total};"
        )
        work.last_totals.writeline(f"{total} = {of_team}({total});")
        results = tuple(
            self._assign(work.last_totals, type_of(dtype), dtype, code.format(total), of_row=True)
            for code in reducer.results
        )
        self.cse.reduction_cache[key] = results if len(results) > 1 else results[0]  # type: ignore[assignment]
        return self.cse.reduction_cache[key]

    def codegen_kernel(self, name: str | None = None) -> str:
        self.codegen_body()
        code = IndentedBuffer()
        if self.reduces:
            self.include("ops/compiled/reductions.glsl")
        code.writelines(header_lines(self._includes))
        for (kind, combine), function in self._team_reductions.items():
            code.writeline(f"DECLARE_TEAM_REDUCTION({function}, {kind}, {combine})")
        code.writeline("void main() {" if self.reduces else "void take_share(Index first) {")
        with code.indent():
            if self.reduces:
                code.writeline("Index xindex = find_row();")
                self._declare(code, self._row_coordinates)
                code.splice(self._arrays)
            elif kept := [x for x in self._transposed if x not in self.removed_buffers]:
                along = self._transposed[kept[0]]
                width = next(x for x in _PATCH_WIDTHS if is_multiple(along.divisor, x))
                extents = ", ".join(map(self.printer.integer, (along.divisor, along.length)))
                code.writeline(f"first = in_patches(first, {extents}, {width});")
            code.splice(self.body)
            if self.reduces:
                # No member may still have to read what the first overwrites.
                code.writelines(["barrier();"] * bool(self.mutations))
                code.writeline("if (!leads_row()) return;")
                self._write_for_rows(code, self._row_stores)
        code.writeline("}")
        return str(code.getvalue())

    def definition(self, name: str, source: str) -> str:
        """The Python that makes the kernel, also from Inductor's cache."""
        inputs, outputs = self._tensors()
        arguments = {
            "uses_doubles": self._uses_doubles,
            "mapping": int(self._mapping()),
            "lanes": self.lanes.count,
            "tensors": [*inputs.values(), *outputs.values()],
            "inputs": len(inputs),
            "cost": self._cost + _COST_OF_LOAD * (sum(self._in_place.values()) - 1),
            "reads_outputs": self._reads_outputs(),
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
        can_fuse = not self._uses_doubles and not self._reads_outputs()
        products = [x for x in tensors if can_fuse and self._in_place.get(x)]
        wrapper.writeline(
            KernelCall(
                name,
                tensors,
                (rows, length),
                f"[{sizes}], [{numbers}]",
                products,
                self.features.numel,
            )
        )

    # The rest is our own.

    def _tensors(self) -> tuple[dict[str, str], dict[str, str]]:
        """The inputs and the outputs: their names in Python, and in GLSL."""
        inputs, outputs = (
            {outer: inner for outer, inner in group.items() if isinstance(inner, str)}
            for group in (self.args.input_buffers, self.args.output_buffers)
        )
        return inputs, outputs

    def _needs_check(self, index: sympy.Expr) -> bool:
        return self._checks_offsets or bool(free_symbol_is_type(index, SymT.TMP))

    def _check(self, line: str, cause: str) -> None:
        self.may_fault(cause)
        if self.cse.try_get(line) is None:
            self.cse.put(line, self.cse.newvar(dtype=torch.bool))
            self.compute.writeline(line)

    def _move(self, verb: str, tensor: str, dtype: torch.dtype, offset: str, vector: Any) -> str:
        if dtype in (torch.float16, torch.bfloat16) and self.lanes.count == WIDE:
            return f"{verb}_HALVES({tensor}, {offset}, {vector}, {GLSL_TYPES[dtype][1]})"
        return f"{verb}_LANES({tensor}, {offset}, {vector})"

    def _is_own_place(self, index: sympy.Expr, dtype: torch.dtype) -> bool:
        """Whether a load could be that of four results of a product, by their own offsets."""
        coordinate = self.range_tree_nodes.get(index)
        if self.reduces or coordinate is None or type_of(dtype) != "float" or self._branches:
            return False
        is_whole = coordinate.length == self.lanes.axis.numel
        return is_whole and self.lanes.counts_up(coordinate) and not self._needs_check(index)

    def _note_transposed(self, name: str, index: sympy.Expr) -> None:
        if along := self.lanes.transposed_along(index, self._coordinates_of(index)):
            self._transposed[name] = along

    def _reads_outputs(self) -> bool:
        return bool(self.mutations) or not self.store_buffer_names.isdisjoint(self._in_place)

    def _load_vector(self, name: str, offset: str, is_fixed: bool) -> str:
        """`is_fixed` says that every step of the loop would read the same."""
        tensor, dtype = self.args.input(name), V.graph.get_dtype(name)
        work, key = self._pass, f"{tensor}[{offset}]"
        if key in work.shared:
            return work.shared[key]
        vector = str(self.cse.newvar(dtype=dtype))
        load = self._move("LOAD", tensor, dtype, offset, vector)
        if self._in_place[name] and name in self.args.input_buffers:
            position = list(self.args.input_buffers).index(name)
            load = f"if (PRODUCT == {position}) {vector}[0] = products; else {load}"
        code = work.before_loop if is_fixed and not self._branches else work.before_lanes
        code.writeline(f"{vector_of(dtype)} {vector}[QUADS];")
        if self._branches:
            self.compute.writeline(f"if (lane == 0) {{ {load} }}")
        else:
            code.writeline(load)
            work.shared[key] = vector
        return vector
