// Reduces one column of one bag's rows a thread.

#include "glsl/element.glsl"
#include "glsl/fault.glsl"

void main() {
  Index at[2];
  if (!find_element(at)) return;
  Index bag = at[0], column = at[1];
  int64_t start = load_offsets(bag), end = indices_size(0);
  if (bag + 1 < offsets_size(0)) end = load_offsets(bag + 1);
  if (start < 0 || end < start || end > indices_size(0) || (bag == 0 && start != 0)) {
    report_fault(start, int64_t(table_size(0)));
    start = end = 0;
  }

  T total = 0;
  Index count = 0, winner = 0;
  for (Index i = Index(start); i < Index(end); ++i) {
    int64_t row = load_indices(i);
    if (row < 0 || row >= table_size(0)) {
      report_fault(row, int64_t(table_size(0)));
      continue;
    }
    if (row == args.padding) continue;
    T value = load_table(row, column);
#if defined(HAS_winners)
    if (count == 0 || value > total) {
      total = value;
      winner = Index(row);
    }
#elif defined(HAS_weights)
    total += value * load_weights(i);
#else
    total += value;
#endif
    ++count;
  }

  store_result(bag, column, MEAN == 1 && count > 0 ? total / T(count) : total);
  if (column == 0) store_counts_at(bag, count);
#ifdef HAS_winners
  store_winners(bag, column, winner);
#endif
}
