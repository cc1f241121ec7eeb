// The diagonal blocks of a tridiagonal matrix, less their part of what couples them.

#include "glsl/element.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Index order = leaves_size(1), i = at[1], j = at[2], place = at[0] * order + min(i, j);
  T value = abs(i - j) <= 1 ? load_bands(abs(i - j), place) : T(0);
  // Between two matrices of the batch, the off-diagonal is zero.
  if (i == j && i == 0 && place > 0) value -= abs(load_bands(1, place - 1));
  if (i == j && i == order - 1) value -= abs(load_bands(1, place));
  store_leaves(at[0], i, j, value);
}
