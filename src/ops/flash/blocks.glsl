// Flex attention. The program has defined score_mod(), score_slope() and mask_mod(). `blocks` says
// whether a block of scores is hidden, partly seen, or seen in full. A tile may cover several.

const int HIDDEN = 0, PARTIAL = 1, FULL = 2;

#define MOD_ARGUMENTS(corner, at) int(task.batch), int(corner.head), int(at.x), int(at.y)

// A query and a key. Places past the end repeat the last ones.
struct ScorePlace {
  Index x;
  Index y;
};

ScorePlace score_place(Index row, Index column) {
  return ScorePlace(min(HOLDS_KEYS != 0 ? column : row, args.queries - 1),
                    min(HOLDS_KEYS != 0 ? row : column, args.keys - 1));
}

ScorePlace mask_block(ScorePlace at) {
  return ScorePlace(divide(at.x, args.block_size[0]), divide(at.y, args.block_size[1]));
}

int kind_of_tile(Corner corner) {
  ScorePlace first = mask_block(score_place(task.first_row, corner.column));
  ScorePlace last = mask_block(score_place(task.first_row + ROWS - 1, corner.column + TILE - 1));
  int least = corner.column + TILE <= span.end ? FULL : PARTIAL, most = HIDDEN;
  for (Index x = first.x; x <= (TILES_IN_BLOCKS != 0 ? first.x : last.x); ++x) {
    for (Index y = first.y; y <= (TILES_IN_BLOCKS != 0 ? first.y : last.y); ++y) {
      int kind = load_blocks(task.batch, corner.head, x, y);
      least = min(least, kind), most = max(most, kind);
    }
  }
  return most == HIDDEN ? HIDDEN : max(least, PARTIAL);
}

bool is_seen(Corner corner, ScorePlace at) {
  ScorePlace block = mask_block(at);
  int kind =
      TILES_IN_BLOCKS != 0 ? PARTIAL : load_blocks(task.batch, corner.head, block.x, block.y);
  return kind == FULL || (kind == PARTIAL && mask_mod(MOD_ARGUMENTS(corner, at)));
}

#define own_place(i, f, e) \
  score_place(task.first_row + own_row(i), corner.column + own_column(f) + (e))

// A bit for each of a thread's scores. This is a loop, to keep the kernel small.
#define MASK_WORDS ((OWN_FOURS + 7) / 8)
uint hidden[OWN_ROWS][MASK_WORDS];

void find_hidden(Corner corner) {
  UNROLLED(i, OWN_ROWS) UNROLLED(word, MASK_WORDS) hidden[i][word] = 0;
  [[dont_unroll]] for (int bit = 0; bit < min(32, 4 * OWN_FOURS); ++bit) {
    UNROLLED(i, OWN_ROWS) UNROLLED(word, MASK_WORDS) {
      int f = 8 * word + (bit >> 2), e = bit & 3;
      bool inside = corner.column + own_column(f) + e < span.end;
      hidden[i][word] |= uint(!all(bvec2(is_seen(corner, own_place(i, f, e)), inside))) << bit;
    }
  }
}

// The derivative of score_mod() at each score of the last tile.
Scores slopes;

#define MODIFY(scores, corner, edge)                                                     \
  EACH_FOUR(i, f) UNROLLED(e, 4) {                                                       \
    ScorePlace at = own_place(i, f, e);                                                  \
    slopes[i][f][e] = score_slope(scores[i][f][e], MOD_ARGUMENTS(corner, at));           \
    scores[i][f][e] = score_mod(scores[i][f][e], MOD_ARGUMENTS(corner, at));             \
  }                                                                                      \
  if (edge) {                                                                            \
    find_hidden(corner);                                                                 \
    EACH_FOUR(i, f) UNROLLED(e, 4) {                                                     \
      bool is_hidden = (hidden[i][f >> 3] & (1u << (4 * (f & 7) + e))) != 0;             \
      scores[i][f][e] = mix(scores[i][f][e], T_LOWEST, is_hidden);                       \
    }                                                                                    \
  }

// A hidden score has no gradient, whatever the slope there.
vec4 before_score_mod(vec4 grads, int i, int f) {
#ifdef KEEPS_SCORES
  return grads;
#else
  return mix(grads * slopes[i][f], vec4(0), equal(grads, vec4(0)));
#endif
}
