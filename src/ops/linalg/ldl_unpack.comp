// LAPACK leaves each column of L as it was before the later swaps. A thread brings one of a copy up
// to date, and notes the column's own swap and its partner in a block of D.

void main() {
  Index matrix = thread_index();
  int j = int(peel(matrix, args.order[0])), order = int(lower_size(1)), count;
  if (matrix >= lower_size(0)) return;
  for (int k = 0; k < order; k += count) {
    int64_t pivot = int64_t(load_pivots(matrix, k));
    count = pivot < 0 && k + 1 < order ? 2 : 1;
    int last = k + count - 1;
    int64_t other = abs(pivot) - 1;
    if (j >= k && j <= last) {
      store_swaps(matrix, j, j == last ? other + 1 : j + 1);
      store_partners(matrix, j, k + last - j);
      if (j < last) store_lower(matrix, last, j, 0);
    } else if (j < k && other > last && other < order) {
      T displaced = load_lower(matrix, last, j);
      store_lower(matrix, last, j, load_lower(matrix, other, j));
      store_lower(matrix, other, j, displaced);
    }
  }
}
