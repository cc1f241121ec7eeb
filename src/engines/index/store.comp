// Stores each value in its chosen place; with claims, only the value that won it in claim.comp.

#include "engines/index/indexing.glsl"

void main() {
  if (!find_element(at)) return;
  Index position = checked_position();
  if (position < 0) return;
#ifdef HAS_claims
  DECLARE_OFFSET(rank, args.rank_strides)
  DECLARE_PLACE(claim, args.claims_strides, position)
  if (load_claims_at(claim) != rank) return;
#endif
  Index in_values = 0;
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) in_values += at[d] * values_stride(d);
  DECLARE_PLACE(place, args.table_strides, position)
  store_table_at(place, load_values_at(in_values));
}
