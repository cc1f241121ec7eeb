// Fetches each chosen element, or the four that start with it.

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
  Index position = checked_position();
  DECLARE_OFFSET(in_values, args.values_strides)
  DECLARE_PLACE(place, args.table_strides, position)
  Value value = Value(0);
  if (position >= 0) value = load_value(place);
  store_value(in_values, value);
}
