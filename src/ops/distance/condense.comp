// Moves between a symmetric matrix and the list of its entries above the diagonal, row by row.

#include "glsl/element.glsl"

void main() {
  Index at[2];
  if (!find_element(at)) return;
  Index low = min(at[0], at[1]), high = max(at[0], at[1]);
  Index position = low * square_size(0) - low * (low + 1) / 2 + (high - low - 1);
#if EXPANDS
  store_square(at[0], at[1], low == high ? T(0) : load_list(position));
#else
  if (at[0] < at[1]) store_list(position, load_square(at[0], at[1]));
#endif
}
