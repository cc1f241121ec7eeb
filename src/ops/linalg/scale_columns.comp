// Moves each column to the middle of the range by a power of two, or moves its part of R back.

#include "glsl/element.glsl"
#include "ops/linalg/arithmetic.glsl"

void main() {
  Index at[3];
  if (!find_element(at)) return;
  Index matrix = at[0], column = at[1], row = at[2];
  if (args.undo == 1 && row > column) return;
  Real scale = power_of_two_near(load_largest(matrix, 0, column));
  if (!math_isfinite(scale)) return;
  int exponent = normal_exponent(MID_RANGE) - normal_exponent(scale);
  store_a(matrix, row, column,
          times_power_of_two(load_a(matrix, row, column), args.undo == 1 ? -exponent : exponent));
}
