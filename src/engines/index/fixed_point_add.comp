// A first launch finds each place's exponent, and a second ADDS its terms.

#include "glsl/atomics.glsl"
#include "engines/index/combine.glsl"
#include "engines/index/fixed_point.glsl"
#include "engines/index/indexing.glsl"

void main() {
  if (!find_element(at)) return;
  Index position = checked_position();
  if (position < 0) return;
  DECLARE_OFFSET(in_values, args.values_strides)
  DECLARE_PLACE(place, args.table_strides, position)
  uint bits = floatBitsToUint(value_at(in_values));
  uint field = bitfieldExtract(bits, 23, 8), fraction = bitfieldExtract(bits, 0, 23);
  uint exponent = max(field, 1u), largest = SUM_EXPONENT(place);
#if ADDS
  bool negative = int(bits) < 0;
  if (field == kNotFinite) {
    uint infinity = negative ? kMinusInfinity : kPlusInfinity;
    atomicOr(SUM_WORD(place, 0), fraction != 0 ? kPlusInfinity | kMinusInfinity : infinity);
  } else if (largest != kNotFinite) {
    uint64_t significand = field == 0 ? fraction : fraction | 1u << 23;
    uint64_t halves = significand << (args.extra_bits + 1) >> min(largest - exponent, 63u);
    uint64_t units = (halves + 1) >> 1;
    Index turn = workgroup_index(), copy = place + peel(turn, args.copies[0]) * args.places;
    if (units != 0) atomic_add_u64(sum_address(copy), 0, negative ? ~units + 1 : units);
  }
#else
  // A stale word only costs an atomic operation.
  if (largest < exponent) atomicMax(SUM_EXPONENT(place), exponent);
#endif
}
