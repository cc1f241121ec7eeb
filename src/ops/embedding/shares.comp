// The gradient that each index gets from its bag. Indices after the last bag get none.

#include "glsl/element.glsl"

void main() {
  Index at[2];
  if (!find_element(at)) return;
  int64_t bag = load_bags(at[0]);
  T share = 0;
  if (bag >= 0 && bag < grad_size(0)) {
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
