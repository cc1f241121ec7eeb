// Moves rows between sequences that lie one after another, and a padded batch of them.

#include "glsl/element.glsl"
#include "glsl/fault.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  int64_t start = load_offsets(at[0]), end = load_offsets(at[0] + 1);
  int64_t limit = TO_PADDED != 0 ? jagged_size(0) : min(start + padded_size(1), jagged_size(0));
  if (start < 0 || end < start || end > limit) {
    report_fault(start < 0 ? start : end, limit);
    return;
  }
  int64_t row = start + at[1];
#if TO_PADDED
  store_padded(at[0], at[1], at[2], row < end ? load_jagged(row, at[2]) : args.padding);
#else
  if (row < end) store_jagged(row, at[2], load_padded(at[0], at[1], at[2]));
#endif
}
