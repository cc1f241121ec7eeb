// Leaves in each place the rank of the last value that is bound for it.

#include "engines/index/indexing.glsl"

void main() {
  if (!find_element(at)) return;
  // From the last value down, most threads in a crowd find a higher claim, and need no atomic.
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) at[d] = args.element_shape[d].value - 1 - at[d];
  Index position = checked_position();
  if (position < 0) return;
  DECLARE_OFFSET(rank, args.rank_strides)
  DECLARE_PLACE(claim, args.claims_strides, position)
  if (args.crowded == 1 && ELEMENT(One_u32, args.claims, claim, 4) >= uint(rank)) return;
  atomicMax(ELEMENT(One_u32, args.claims, claim, 4), uint(rank));
}
