// Walks through the tiles that a block mask does not hide. At each column it takes all the heads.

struct Walk {
  Index first_head;
  Index end_head;
  Corner next;
  int kind;
} walk;

void advance() {
  bool moves = HOLDS_KEYS == 0 || walk.next.head + 1 == walk.end_head;
  walk.next = Corner(moves ? walk.first_head : walk.next.head + 1,
                     walk.next.column + (moves ? TILE : 0));
}

void skip_hidden_tiles() {
  for (; walk.next.column < span.end; advance()) {
    walk.kind = kind_of_tile(walk.next);
    if (walk.kind != HIDDEN) return;
  }
}

void start_walk(Index first_head, Index heads) {
  find_span(first_head, heads);
  walk = Walk(first_head, first_head + heads, Corner(first_head, span.first), HIDDEN);
  skip_hidden_tiles();
  fetch_tiles(walk.next);
}

#define FINISH_WALK()                                   \
  PUBLISH_FIRST_TILES();                                \
  [[dont_unroll]] while (walk.next.column < span.end) { \
    Walk now = walk;                                    \
    advance();                                          \
    skip_hidden_tiles();                                \
    TAKE_TILE(now.next, now.kind != FULL);              \
  }
