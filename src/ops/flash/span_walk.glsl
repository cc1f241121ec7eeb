// The plain tiles come first, in a loop that masks nothing. The walk then goes on to the span's end,
// and around from its start. At each column it takes all the heads.

struct Walk {
  Index first_head;
  Index end_head;
  Index plain_steps;
  Index steps;
  Corner next;
} walk;

Index tiles_before(Index column) { return (max(column - span.first, 0) + TILE - 1) / TILE; }

// For some heads of the query. The first tiles arrive while the kernel holds its rows.
void start_walk(Index first_head, Index heads) {
  find_span(first_head, heads);
  Index tiles = tiles_before(span.end);
  Index first_plain = tiles_before(span.plain_first);
  Index plain = max(min(tiles_before(span.plain_end - TILE + 1), tiles) - first_plain, 0);
  if (PLAIN_LOOP == 0 || plain == 0) first_plain = plain = 0;
  walk = Walk(first_head, first_head + heads, plain * heads, tiles * heads,
              Corner(first_head, span.first + first_plain * TILE));
  fetch_tiles(walk.next);
}

// Gives the corner that it leaves.
Corner advance(bool is_last) {
  Corner corner = walk.next;
  bool moves = HOLDS_KEYS == 0 || corner.head + 1 == walk.end_head;
  Index column = corner.column + (moves ? TILE : 0);
  column = column < span.end ? column : span.first;
  walk.next = Corner(moves ? walk.first_head : corner.head + 1, is_last ? span.end : column);
  return corner;
}

#define TAKE_STEPS(end, edge)                        \
  [[dont_unroll]] for (; step < end; ++step) {       \
    Corner corner = advance(step + 1 == walk.steps); \
    TAKE_TILE(corner, edge);                         \
  }

#define FINISH_WALK()                                      \
  PUBLISH_FIRST_TILES();                                   \
  Index step = 0;                                          \
  if (PLAIN_LOOP != 0) TAKE_STEPS(walk.plain_steps, false) \
  TAKE_STEPS(walk.steps, true)
