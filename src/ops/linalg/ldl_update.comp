// Swaps and eliminates as ldl_pivot.comp chose, in the rows and columns from args.offset on.

#include "glsl/element.glsl"
#include "ops/linalg/ldl.glsl"

#define COLUMN(c, row) load_columns(matrix, c, row)

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Index matrix = at[0], j = args.offset + at[1], i = args.offset + at[2];
  int k = load_next(matrix, FIRST), count = load_next(matrix, COUNT);
  if (j < k || i < j) return;
  if (i < k + count) {
    store_a(matrix, i, j, COLUMN(j - k, i));
    return;
  }

  T pivot = COLUMN(0, k), factors[2] = T[](COLUMN(0, i), COLUMN(1, i));
  if (count == 2) {
    T beside = COLUMN(0, k + 1), other = COLUMN(1, k + 1);
    factors = T[](solve_pair(pivot, beside, other, factors[0], factors[1]),
                  solve_pair(other, mirrored(beside), pivot, factors[1], factors[0]));
  } else if (pivot != T(0)) {
    factors[0] = quotient(factors[0], pivot);
  }
  if (j < k + count) {
    store_a(matrix, i, j, j == k ? factors[0] : factors[1]);
    return;
  }
  int swapped = load_next(matrix, SWAPPED);
  T x = j == swapped ? COLUMN(2, i) : i == swapped ? mirrored(COLUMN(2, j)) : load_a(matrix, i, j);
  x -= math_mul(factors[0], mirrored(COLUMN(0, j)));
  if (count == 2) x -= math_mul(factors[1], mirrored(COLUMN(1, j)));
  store_a(matrix, i, j, x);
}
