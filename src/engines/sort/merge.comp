// Merges neighbouring runs. Each thread finds by bisection where its piece of the result starts in
// both (Green, McColl and Bader's merge path), and goes on alone. The left run wins ties.

void main() {
  Index row = thread_index();
  Index first = peel(row, args.work[1]) * PIECE;
  Index pair = peel(row, args.work[0]);
  if (row >= keys_size(0)) return;
  Index left = 2 * pair * args.run;
  Index left_end = min(left + args.run, keys_size(1));
  Index right_end = min(left_end + args.run, keys_size(1));
  Index end = min(first + PIECE, min(right_end - left, args.kept));
  if (first >= end) return;

  Index low = max(first - (right_end - left_end), Index(0)), high = min(first, left_end - left);
  while (low < high) {
    Index middle = (low + high) >> 1;
    if (load_keys(row, left + middle) <= load_keys(row, left_end + first - 1 - middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  Index right = left_end + first - low;
  left += low;

  for (Index i = first; i < end; ++i) {
    bool from_left =
        right == right_end || (left < left_end && load_keys(row, left) <= load_keys(row, right));
    Index taken = from_left ? left++ : right++;
    store_merged_positions(row, pair * args.kept + i, load_positions(row, taken));
#ifdef HAS_merged_keys
    store_merged_keys(row, pair * args.kept + i, load_keys(row, taken));
#endif
  }
}
