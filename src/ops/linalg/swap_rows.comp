// Swaps each row args.first_row + i with row pivots[i] - args.base, as if in order. A team takes
// COLUMNS columns, and has a member for both ends of each swap, which traces what ends up there.

#include "engines/reduce/team.glsl"
#include "glsl/fault.glsl"

shared Index partners[WORKGROUP_SIZE];
// Passing through here, every load has ended before the first store.
shared T moving[COLUMNS][WORKGROUP_SIZE];

void main() {
  Index matrix = team_row(workgroup_index());
  Index first_column = peel(matrix, args.groups[0]) * COLUMNS;
  int thread = local_thread(), slot = thread - team_lane(), swap = team_lane() / 2;
  int swaps = matrix < a_size(0) && swap < pivots_size(1) ? int(pivots_size(1)) : 0;

  Index target = args.first_row + swap;
  if (swaps > 0 && team_lane() % 2 == 1) {
    int64_t pivot = int64_t(load_pivots(matrix, swap));
    if (pivot >= args.base && pivot - args.base < a_size(1)) target = Index(pivot - args.base);
    else report_fault(pivot, a_size(1));
    partners[slot + swap] = target;
  }
  barrier();

  Index source = target;
  for (int step = 0; step < swaps; ++step) {
    int undone = BACKWARDS == 1 ? step : swaps - 1 - step;
    Index row = args.first_row + undone, partner = partners[slot + undone];
    source = source == row ? partner : source == partner ? row : source;
  }
  Index columns = source != target ? a_size(2) - first_column : 0;
  [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
    moving[c][thread] = c < columns ? T(load_a(matrix, source, first_column + c)) : T(0);
  }
  barrier();
  [[unroll]] for (int c = 0; c < COLUMNS; ++c) {
    if (c < columns) store_a(matrix, target, first_column + c, moving[c][thread]);
  }
}
