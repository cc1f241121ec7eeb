// Sequences of different lengths, one after another in a batch of one. Each has its own tiles, so
// nothing is padded, and the host need not know the lengths.

#include "engines/sort/bisect.glsl"
#include "glsl/fault.glsl"

// Where a sequence starts, and how long it is.
#define find_sequence(offsets, total, number, start, length)                            \
  start = Index(clamp(int64_t(load_##offsets(number)), 0l, int64_t(total)));            \
  length = Index(clamp(int64_t(load_##offsets(number + 1)), int64_t(start), int64_t(total))) - start

#define check_offset(offsets, total, number) {                                          \
  int64_t offset = load_##offsets(number);                                              \
  bool follows = number == 0 ? offset == 0 : offset >= load_##offsets(number - 1);      \
  if (!follows || (number == args.sequences && offset != total)) report_fault(offset, total); \
}

// A sequence's tiles are numbered from here. That leaves room for the last one of each.
Index first_tile_of(Index number) {
  int64_t start = HOLDS_KEYS != 0 ? load_key_offsets(number) : load_query_offsets(number);
  int64_t rows = HOLDS_KEYS != 0 ? args.keys : args.queries;
  return Index(clamp(start, 0l, rows)) / ROWS + number;
}

// There are more tiles than sequences, so each can check one offset. False for a spare tile.
bool enter_sequence(Index tile) {
  if (tile <= args.sequences) {
    check_offset(query_offsets, args.queries, tile)
    check_offset(key_offsets, args.keys, tile)
  }
  BISECT(number, args.sequences - 1, first_tile_of(middle + 1) <= tile)
  find_sequence(query_offsets, args.queries, number, task.query_start, task.queries);
  find_sequence(key_offsets, args.keys, number, task.key_start, task.keys);
  task.padded_start = ((task.query_start + 3) & ~3) + 4 * number;
  task.first_row = (tile - first_tile_of(number)) * ROWS;
  return task.first_row >= 0 && task.first_row < ALL_ROWS;
}
