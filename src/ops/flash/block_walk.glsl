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
    bool is_plain = walk.next.column >= span.plain_first && walk.next.column < span.plain_end;
    walk.kind = is_plain ? FULL : kind_of_tile(walk.next);
    if (walk.kind != HIDDEN) return;
  }
}

shared int first_seen, end_seen, first_full, end_full, full_tiles;

// Narrows the span to the tiles that are seen. If the full ones form a run, it needs no lookups.
void survey_tiles(Index first_head, Index heads) {
  int tiles = int((max(span.end - span.first, 0) + TILE - 1) / TILE);
  if (gl_LocalInvocationID.x == 0) {
    first_seen = first_full = tiles;
    end_seen = end_full = full_tiles = 0;
  }
  barrier();
  for (int tile = int(gl_LocalInvocationID.x); tile < tiles; tile += WORKGROUP_SIZE) {
    int least = FULL, most = HIDDEN;
    for (Index head = first_head; head < first_head + heads; ++head) {
      int kind = kind_of_tile(Corner(head, span.first + Index(tile) * TILE));
      least = min(least, kind), most = max(most, kind);
    }
    if (most != HIDDEN) atomicMin(first_seen, tile), atomicMax(end_seen, tile + 1);
    if (least == FULL) {
      atomicMin(first_full, tile), atomicMax(end_full, tile + 1), atomicAdd(full_tiles, 1);
    }
  }
  barrier();
  int end_run = end_full - first_full == full_tiles ? end_full : 0;
#define COLUMN_OF(tile) (span.first + Index(tile) * TILE)
  span = Span(COLUMN_OF(first_seen), min(span.end, COLUMN_OF(end_seen)), COLUMN_OF(first_full),
              COLUMN_OF(end_run));
}

void start_walk(Index first_head, Index heads) {
  find_span(first_head, heads);
  survey_tiles(first_head, heads);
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
