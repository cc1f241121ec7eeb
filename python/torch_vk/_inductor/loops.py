"""The loops of a fused kernel: a thread for a few neighbours, or a team's passes over each row."""

from dataclasses import dataclass, field
from typing import Any

import sympy
import torch
from torch._inductor.codegen.common import CSEVariable
from torch._inductor.codegen.simd import SIMDKernel
from torch._inductor.utils import DelayReplaceLine, IndentedBuffer
from torch.utils._ordered_set import OrderedSet
from torch.utils._sympy.symbol import SymT, free_symbol_is_type

from torch_vk._inductor.expressions import Printer
from torch_vk._inductor.lanes import LaneFacts, choose_lanes, has_strided_rows, is_multiple
from torch_vk._inductor.runtime import Mapping

# The steps along a row whose loads a thread starts together, if it stores nothing between them.
_STEPS_ALONG_ROWS, _STEPS_DOWN_COLUMNS = 2, 4


@dataclass
class _Pass:
    """What surrounds the code for one element, in one loop over a thread's share."""

    coordinates: OrderedSet[Any] = field(default_factory=OrderedSet)
    before_loop: IndentedBuffer = field(default_factory=IndentedBuffer)
    first_totals: IndentedBuffer = field(default_factory=IndentedBuffer)
    before_lanes: IndentedBuffer = field(default_factory=IndentedBuffer)
    after_lanes: IndentedBuffer = field(default_factory=IndentedBuffer)
    last_totals: IndentedBuffer = field(default_factory=IndentedBuffer)
    # The values that stand before the lanes, by their code.
    shared: dict[str, str] = field(default_factory=dict)
    # The tensors that it stores into.
    stored: OrderedSet[str] = field(default_factory=OrderedSet)


class Loops(SIMDKernel[CSEVariable]):
    """Puts the code for one element, which Inductor writes into `compute`, into its loops."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.printer = Printer()
        self.reduces = self.features.is_reduction()
        nodes = list(self.features.scheduler_nodes())
        self._is_strided = has_strided_rows(nodes)
        self.lanes = choose_lanes(nodes, self.range_trees[: 1 + self.reduces], self._is_strided)
        # Each lane then has a row of its own, and a row's values are arrays.
        self._takes_columns = self.reduces and self.lanes.axis is self.range_trees[0]
        self._arrays = IndentedBuffer()
        self._pass = _Pass()
        self._row_coordinates = OrderedSet[Any]()
        self._row_stores = IndentedBuffer()
        self._seen_by_all = OrderedSet[CSEVariable]()
        self._faults = OrderedSet[str]()
        self.facts = LaneFacts()

    def index_of(self, index: sympy.Expr) -> sympy.Expr:
        """Simplifies it, and has its coordinates declared."""
        index = self.prepare_indexing(sympy.sympify(index))
        for coordinate in self._coordinates_of(index):
            in_loop = coordinate.is_reduction or not self.reduces
            (self._pass.coordinates if in_loop else self._row_coordinates).add(coordinate)
        return index

    def note_index(self, variable: CSEVariable, index: sympy.Expr) -> None:
        """Notes how a variable that holds the index differs from lane to lane."""
        coordinates = self._coordinates_of(index)
        if not self._has_lanes() or not index.is_integer or free_symbol_is_type(index, SymT.TMP):
            return
        if self.lanes.is_vector(index, coordinates):
            self.facts.ramps[variable] = index
        elif not any(map(self.lanes.varies, coordinates)):
            self.facts.uniform.add(variable)
            if is_multiple(index, self.lanes.count):
                self.facts.multiples.add(variable)

    def first_offset(self, variable: CSEVariable) -> str | None:
        """Its value for the first lane, if it counts up from a multiple of the lanes."""
        index = self.facts.ramps.get(variable)
        return None if index is None else self._once("Index", self.printer.integer(index))

    def codegen_iteration_ranges_entry(self, entry: Any) -> None:
        """Each pass declares the coordinates that it turns out to use."""

    def codegen_body(self) -> None:
        """Ends a pass, or the code for whole rows that stands between two."""
        work, self._pass = self._pass, _Pass()
        if self._is_on_rows():
            self._write_for_rows(self.body, self.compute)
        elif self.compute:
            self._write_pass(work)
        self.compute.clear()
        # What a loop has declared ends with it.
        self.cse.invalidate(self._row_values())

    def _coordinates_of(self, index: sympy.Expr) -> list[Any]:
        known = self.range_tree_nodes
        return [known[symbol] for symbol in sorted(index.free_symbols, key=str) if symbol in known]

    def _mapping(self) -> Mapping:
        if not self.reduces:
            return Mapping.POINTWISE
        if self._takes_columns:
            return Mapping.COLUMNS
        return Mapping.STRIDED_ROWS if self._is_strided else Mapping.ROWS

    def _is_on_rows(self) -> bool:
        """Whether the code runs once a row, between the passes."""
        return bool(self.reduces and not self.inside_reduction)

    def _has_lanes(self) -> bool:
        return self.lanes.count > 1 and not self._is_on_rows()

    def _assign(
        self, code: IndentedBuffer, kind: str, dtype: torch.dtype, value: str, of_row: bool
    ) -> CSEVariable:
        variable = self.cse.newvar(dtype=dtype)
        if of_row and self._takes_columns:
            self._arrays.writeline(f"{kind} {variable}[LANES];")
            variable.name += "[lane]"
            self.cse.varname_map[variable.name] = variable
            code.writeline(f"{variable} = {value};")
        else:
            code.writeline(f"{kind} {variable} = {value};")
        return variable

    def _once(self, kind: str, code: str) -> str:
        """A variable that has the code's value for the first lane."""
        if code not in self._pass.shared:
            self._pass.shared[code] = str(self.cse.newvar(dtype=torch.bool))
            self._pass.before_lanes.writeline(f"{kind} {self._pass.shared[code]} = {code};")
        return self._pass.shared[code]

    def _row_values(self) -> OrderedSet[CSEVariable]:
        """The variables that later passes can still see."""
        if self._is_on_rows():
            self._seen_by_all |= OrderedSet(self.cse._cache.values())
        for results in self.cse.reduction_cache.values():
            self._seen_by_all |= OrderedSet(results if isinstance(results, tuple) else [results])
        return self._seen_by_all

    def _declare(self, code: IndentedBuffer, coordinates: Any) -> None:
        for coordinate in coordinates:
            code.writeline(f"Index {coordinate.name} = {self.printer.integer(coordinate.expr)};")

    def _write_lanes(self, code: IndentedBuffer, lines: IndentedBuffer, coordinates: Any) -> None:
        """The coordinates have been declared for the first lane."""
        index, varying = self.lanes.axis.index_sym(), list(filter(self.lanes.varies, coordinates))
        code.writeline("FOR_LANES {")
        with code.indent():
            for name in (index, *(x.name for x in varying if self.lanes.counts_up(x))):
                code.writeline(f"Index {name} = {name} + lane;")
            self._declare(code, [x for x in varying if not self.lanes.counts_up(x)])
            code.splice(lines)
        code.writeline("}")

    def _write_for_rows(self, code: IndentedBuffer, lines: IndentedBuffer) -> None:
        if lines and self._takes_columns:
            self._write_lanes(code, lines, self._row_coordinates)
        else:
            code.splice(lines)

    def _write_pass(self, work: _Pass) -> None:
        code, index = self.body, self.range_trees[self.reduces].index_sym()
        code.splice(work.before_loop)
        self._write_for_rows(code, work.first_totals)

        def loop() -> str:
            # Only now is it known which stores are kept.
            has_effects = self._faults or any(x not in self.removed_buffers for x in work.stored)
            steps = _STEPS_DOWN_COLUMNS if self._takes_columns else _STEPS_ALONG_ROWS
            return f"FOR_SHARE_OF_ROW({1 if has_effects else steps})"

        line = DelayReplaceLine("LOOP", loop, "LOOP {") if self.reduces else "{"
        code.writeline(line)
        with code.indent():
            code.writeline(f"Index {index} = {'FIRST_IN_ROW' if self.reduces else 'first'};")
            self._declare(code, work.coordinates)
            code.splice(work.before_lanes)
            self._write_lanes(code, self.compute, [*self._row_coordinates, *work.coordinates])
            code.splice(work.after_lanes)
        code.writeline("}")
        self._write_for_rows(code, work.last_totals)
