// Does one of GATHER, LOCATE, STORE, ADD and SWAP for each element.

#include "glsl/element.glsl"
#include "glsl/fault.glsl"
#if defined(ADD) || defined(SWAP)
#include "glsl/atomics.glsl"
#include "ops/index/combine.glsl"
#endif

void main() {
  Index at[ELEMENT_RANK];
  if (!find_element(at)) return;
  Index in_table = 0, in_chosen = 0, in_values = 0;
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) {
    in_table += at[d] * table_stride(d);
    in_chosen += at[d] * chosen_stride(d);
    in_values += at[d] * values_stride(d);
  }

  // Checked at full width: a narrowed 2^32 + 1 would pass.
  int64_t given = int64_t(load_chosen_at(in_chosen));
  int64_t position = WRAPS == 1 && given < 0 ? given + args.limit : given;
  if (position < 0 || position >= args.limit) {
    report_fault(given, args.limit);
#if defined(GATHER)
    store_values_at(in_values, 0);
#elif defined(LOCATE)
    store_values_at(in_values, -1);
#endif
    return;
  }
  in_table += Index(position) * table_stride(ELEMENT_RANK);

#if defined(GATHER)
  store_values_at(in_values, load_table_at(in_table));
#elif defined(LOCATE)
  store_values_at(in_values, in_table);
#elif defined(STORE)
  store_table_at(in_table, load_values_at(in_values));
#elif defined(ADD)
  add_table_at(in_table, value_at(in_values));
#elif defined(SWAP)
  T value = value_at(in_values);
  UPDATE_BITS(args.table, in_table, 4, floatBitsToUint(combine(uintBitsToFloat(bits), value)))
#endif
}
