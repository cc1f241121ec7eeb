// Draws a point below each row's total, and looks it up among the running sums of the weights.

#include "glsl/element.glsl"
#include "glsl/philox.glsl"
#include "engines/sort/bisect.glsl"
#include "ops/random/checks.glsl"

void main() {
  Index at[2];
  if (!find_element(at)) return;
  Index last = bounds_size(1) - 1;
  T total = load_bounds(at[0], last);
  T point = check(total > 0 && total < T_INFINITY, total) ? random_uniform(thread_index(), 0, total)
                                                          : T(0);
  BISECT(category, last, load_bounds(at[0], middle) <= point)
  store_draws(at[0], at[1], category);
}
