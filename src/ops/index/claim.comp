// Leaves in each place the rank of the last value that is bound for it.

#include "ops/index/indexing.glsl"

void main() {
  if (!find_element(at)) return;
  Index position = checked_position();
  if (position < 0) return;
  DECLARE_OFFSET(rank, args.rank_strides)
  DECLARE_PLACE(claim, args.claims_strides, position)
  atomicMax(ELEMENT(One_u32, args.claims, claim, 4), uint(rank));
}
