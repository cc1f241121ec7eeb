// `counts` is the running number of non-zero elements, so it steps up at each of them.

void main() {
  Index element = thread_index();
  if (element >= counts_size(0)) return;
  int64_t row = element > 0 ? load_counts(element - 1) : 0;
  if (load_counts(element) == row || row >= coordinates_size(0)) return;
  [[unroll]] for (int d = RANK - 1; d >= 0; --d) {
    Index coordinate = peel(element, args.shape[d]);
    store_coordinates(row, d, coordinate);
  }
}
