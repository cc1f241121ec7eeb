// Fetches each chosen element, or vector of four. A thread takes ITEMS, args.part apart along one
// dimension, so that several loads are in flight.

#include "engines/index/indexing.glsl"

#if VECTORS
#define Value T4
#define load_value load4_table_at
#define store_value store4_values_at
#else
#define Value T
#define load_value load_table_at
#define store_value store_values_at
#endif

void main() {
  if (!find_element(at)) return;
  if (VECTORS == 1) at[ELEMENT_RANK - 1] *= 4;
  DECLARE_OFFSET(in_chosen, args.chosen_strides)
  DECLARE_OFFSET(in_values, args.values_strides)
  DECLARE_OFFSET(in_table, args.table_strides)
  // An item beyond the end does the first one's work again.
  Index steps[ITEMS];
  int64_t given[ITEMS];
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    steps[k] = at[SPLIT] + k * args.part < args.whole ? k * args.part : 0;
    given[k] = int64_t(load_chosen_at(in_chosen + steps[k] * chosen_stride(SPLIT)));
  }
  Value values[ITEMS];
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    Index position = position_of(given[k]);
    Index place = in_table + steps[k] * table_stride(SPLIT) + position * table_stride(ELEMENT_RANK);
    values[k] = Value(0);
    if (position >= 0) values[k] = load_value(place);
  }
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    if (position_of(given[k]) < 0) report_fault(given[k], args.limit);
    store_value(in_values + steps[k] * values_stride(SPLIT), values[k]);
  }
}
