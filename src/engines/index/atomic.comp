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
#elif EXTREME == 0
  UPDATE_BITS(args.table, in_table, 4, floatBitsToUint(combine(uintBitsToFloat(bits), value)))
#else
  // Most values change nothing, and none changes a NaN.
  T known = load_table_at(in_table);
  if (isnan(known) || floatBitsToUint(combine(known, value)) == floatBitsToUint(known)) return;
  // Floats compare as signed integers, and negative ones the other way round as unsigned. A NaN
  // gets the sign with which it wins.
  int bits = isnan(value) ? (EXTREME > 0 ? 0x7fc00000 : -1) : floatBitsToInt(value);
#define SIGNED ELEMENT(One_i32, args.table, in_table, 4)
#define UNSIGNED ELEMENT(One_u32, args.table, in_table, 4)
  if (bits >= 0) {
    EXTREME > 0 ? atomicMax(SIGNED, bits) : atomicMin(SIGNED, bits);
  } else {
    EXTREME > 0 ? atomicMin(UNSIGNED, uint(bits)) : atomicMax(UNSIGNED, uint(bits));
  }
#endif
}
