// Solves with the block diagonal D.

#include "glsl/element.glsl"
#include "ops/linalg/ldl.glsl"

T diagonal(Index matrix, Index i) {
  T x = load_factors(matrix, i, i);
  return HERMITIAN == 1 ? as_T(real_part(x)) : x;
}

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Index matrix = at[0], column = at[1], i = at[2], other = load_partners(matrix, i);
  T x = load_b(matrix, i, column), below = load_factors(matrix, max(i, other), min(i, other));
  x = other == i ? quotient(x, diagonal(matrix, i))
                 : solve_pair(diagonal(matrix, i), i > other ? below : mirrored(below),
                              diagonal(matrix, other), x, load_b(matrix, other, column));
  store_x(matrix, i, column, x);
}
