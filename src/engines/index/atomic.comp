// Combines each value with its chosen place, in whatever order the threads arrive.

#include "glsl/atomics.glsl"
#include "engines/index/combine.glsl"
#include "engines/index/indexing.glsl"

void main() {
  if (!find_element(at)) return;
  Index position = checked_position();
  if (position < 0) return;
  DECLARE_OFFSET(in_values, args.values_strides)
  DECLARE_PLACE(in_table, args.table_strides, position)
  T value = value_at(in_values);
#if ADDS
  add_table_at(in_table, value);
#else
  // Most values change no maximum, and then need no atomic operation.
  T known = load_table_at(in_table);
  if (floatBitsToUint(combine(known, value)) == floatBitsToUint(known)) return;
  UPDATE_BITS(args.table, in_table, 4, floatBitsToUint(combine(uintBitsToFloat(bits), value)))
#endif
}
