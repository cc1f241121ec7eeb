// The row and column of each element of a triangle, in row-major order.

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
  Index element = thread_index();
  if (element >= indices_size(1)) return;
  T row = 0;
  for (T end = args.rows; end - row > 1;) {
    T middle = row + (end - row) / 2;
    if (elements_above(middle) <= element) {
      row = middle;
    } else {
      end = middle;
    }
  }
  T first_column = UPPER == 1 ? max(row + args.last_lower + 1, T(0)) : T(0);
  store_indices(0, element, row);
  store_indices(1, element, first_column + element - elements_above(row));
}
