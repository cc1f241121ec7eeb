// Swaps each row i with row pivots[i] - first_pivot, in order. A thread does one column.

#include "glsl/fault.glsl"

void main() {
  Index batch = thread_index();
  Index column = peel(batch, args.columns[0]);
  if (batch >= a_size(0)) return;
  for (Index step = 0; step < pivots_size(1); ++step) {
    Index row = BACKWARDS == 1 ? pivots_size(1) - 1 - step : step;
    int64_t other = int64_t(load_pivots(batch, row)) - args.first_pivot;
    if (other < 0 || other >= a_size(1)) {
      report_fault(other + args.first_pivot, a_size(1));
    } else if (other != row) {
      T displaced = load_a(batch, row, column);
      store_a(batch, row, column, load_a(batch, other, column));
      store_a(batch, other, column, displaced);
    }
  }
}
