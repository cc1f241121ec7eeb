// The row and column of each element of a triangle, in row-major order. There is a thread for each
// element of the rectangle around it.

#include "glsl/element.glsl"

// The sum of the widths 1, 2, ... n, each cut off at the last column.
T staircase(T n) {
  T rising = clamp(n, T(0), args.columns);
  return rising * (rising + 1) / 2 + (max(n, T(0)) - rising) * args.columns;
}

T elements_above(T row) {
  T lower = staircase(row + args.last_lower) - staircase(args.last_lower);
  return UPPER == 1 ? row * args.columns - lower : lower;
}

void main() {
  Index at[2];
  if (!find_element(at)) return;
  T row = args.top + at[0], column = args.left + at[1];
  if ((column - row > args.last_lower) != (UPPER == 1)) return;
  T first_column = UPPER == 1 ? max(row + args.last_lower + 1, T(0)) : T(0);
  Index element = Index(elements_above(row) + column - first_column);
  store_indices(0, element, row);
  store_indices(1, element, column);
}
