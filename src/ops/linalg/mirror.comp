// The Hermitian matrix of a lower triangle.

#include "glsl/element.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Index matrix = at[0], column = at[1], row = at[2];
  T x = load_lower(matrix, max(row, column), min(row, column));
  if (row <= column) x = row < column ? math_conj(x) : as_T(real_part(x));
  store_whole(matrix, row, column, x);
}
