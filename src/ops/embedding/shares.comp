// The gradient that each index gets from its bag. Indices after the last bag get none.

#include "glsl/element.glsl"

#ifdef HAS_winners
// A row that is in its bag twice wins once.
bool wins(Index position, int64_t bag, Index column) {
  int64_t row = load_rows(position);
  if (load_winners(bag, column) != row) return false;
  for (Index earlier = position - 1; earlier >= 0 && load_bags(earlier) == bag; --earlier) {
    if (load_rows(earlier) == row) return false;
  }
  return true;
}
#else
#define wins(position, bag, column) true
#endif

void main() {
  Index at[2];
  if (!find_element(at)) return;
  int64_t bag = load_bags(at[0]);
  T share = 0;
  if (bag >= 0 && bag < grad_size(0) && wins(at[0], bag, at[1])) {
    share = load_grad(bag, at[1]);
#ifdef HAS_weights
    share *= load_weights(at[0]);
#endif
#ifdef HAS_counts
    share /= max(T(load_counts(bag)), T(1));
#endif
  }
  store_shares(at[0], at[1], share);
}
