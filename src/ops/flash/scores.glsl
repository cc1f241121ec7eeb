// From products to scores: which columns count, the scale, masks and dropout.

// The columns that the held rows may see, and the plain ones, which all of them see unchanged.
struct Span {
  Index first;
  Index end;
  Index plain_first;
  Index plain_end;
} span;

// For some heads of the query. The first column is a multiple of 4.
void find_span(Index first_head, Index heads) {
  // Queries past the end need no masking; see grad_query.comp.
  span = Span(0, ALL_COLUMNS, 0, ALL_COLUMNS + HOLDS_KEYS * TILE);
#ifdef HAS_spans
  span.first = ALL_COLUMNS;
  span.end = 0;
  for (Index head = first_head; head < first_head + heads; ++head) {
    UNROLLED(strip, (ROWS + SPAN_ROWS - 1) / SPAN_ROWS) {
      Index row = min(task.first_row + strip * SPAN_ROWS, ALL_ROWS - 1);
      ivec4 found = load4_spans_at(offset_spans(task.batch, head, row / SPAN_ROWS, 0));
      span = Span(min(span.first, found.x & ~3), max(span.end, found.y),
                  max(span.plain_first, found.z), min(span.plain_end, found.w));
    }
  }
#endif
#if CAUSAL && HOLDS_KEYS
  span.first = max(span.first, task.first_row);
  span.plain_first = max(span.plain_first, task.first_row + ROWS - 1);
#elif CAUSAL
  span.end = min(span.end, task.first_row + ROWS);
  span.plain_end = min(span.plain_end, task.first_row + 1);
#endif
  keep_own_chunk(span.first, span.end, TILE);
}

// Where a tile of scores starts. The head is the query's.
struct Corner {
  Index head;
  Index column;
};

// Own row i, as the start of an aligned run of n rows and a place in that. Rows of one run give the
// same expression, so that the compiler shares what is loaded or drawn for it.
#define run_start(i, n) ((task.first_row + own_row((i) - (i) % min(n, OWN_ROWS))) & ~((n) - 1))
#define in_run(i, n) (OWN_ROWS >= (n) ? (i) % (n) : own_row(i) & ((n) - 1))
// Indexing a vector by a variable would branch.
#define pick(four, place) \
  mix(mix(four.x, four.y, ((place) & 1) != 0), mix(four.z, four.w, ((place) & 1) != 0), (place) > 1)

#ifdef HAS_mask
#include "ops/flash/mask.glsl"

// Places past the end repeat the last ones.
#define mask_line(query) offset_mask(task.batch, corner.head, min(query, args.queries - 1), 0)
#define mask_at(query, key) \
  bias_of(load_mask_at(mask_line(query) + min(key, args.keys - 1) * mask_stride(3)))

// Of an aligned run of four keys.
float mask_in_run(Corner corner, Index query, Index first_key, int place) {
  Index start = mask_line(query) + min(first_key, args.keys - 4);
#if BOOLEAN_MASK
  return bias_of(int(ELEMENT(One_u32, args.mask, start, 1) & (0xffu << 8 * place)));
#else
  vec4 four = load4_mask_at(start);
  return pick(four, place);
#endif
}

float mask_of(Corner corner, int i, int f, int e) {
  Index row = task.first_row + own_row(i), column = corner.column + own_column(f);
#if HOLDS_KEYS && MASK_VECTOR
  return mask_in_run(corner, column + e, run_start(i, 4), in_run(i, 4));
#elif HOLDS_KEYS
  return mask_at(column + e, row);
#elif MASK_VECTOR
  return mask_in_run(corner, row, column, e);
#else
  return mask_at(row, column + e);
#endif
}
#endif

#ifdef HAS_blocks
#include "ops/flash/blocks.glsl"
#else
#define before_score_mod(grads, i, f) (grads)
#endif

// Times `scale`, and masked if the tile is at an edge.
Scores score_tile(Corner corner, float scale, const bool edge) {
  Scores scores = multiply(SCORES);
  EACH_FOUR(i, f) scores[i][f] *= scale;
#ifdef HAS_blocks
  MODIFY(scores, corner, edge)
#else
  if (!edge) return scores;
  EACH_FOUR(i, f) UNROLLED(e, 4) {
#ifdef HAS_mask
    scores[i][f][e] += mask_of(corner, i, f, e);
#endif
    Index row = task.first_row + own_row(i);
    Index last = CAUSAL != 0 ? min(row, task.keys - 1) : task.keys - 1;
    // The constant part of a column stands alone, so that a score costs one comparison.
    Index start = corner.column + own_column(0);
    int ahead = f * LANES * 4 + e;
    bool hidden = HOLDS_KEYS != 0 ? CAUSAL != 0 && ahead < row - start : ahead > last - start;
    scores[i][f][e] = hidden ? T_LOWEST : scores[i][f][e];
  }
#endif
  return scores;
}

#ifdef HAS_last_dropped
#define DRAWN_QUERIES (SPARE_TILES == 0 ? args.queries : PADDED_QUERIES)
#include "ops/flash/dropout.glsl"

// Zeros where dropout strikes. What is kept still lacks its factor, KEPT_SCALE.
vec4 kept_of(vec4 four, Corner corner, int i, int f) {
  Index head = task.batch * args.heads + corner.head;
  Index column = corner.column + own_column(f);
#if HOLDS_KEYS
  uvec4 early = draw_block(head, task.padded_start + column, run_start(i, 4));
  uvec4 late = draw_block(head, task.padded_start + column + 2, run_start(i, 4));
  uvec2 draws = uvec2(pick(early, in_run(i, 4)), pick(late, in_run(i, 4)));
  return kept_of(four, draws.xxyy, ivec4(0, 1, 0, 1));
#else
  uvec4 words = draw_block(head, task.padded_start + run_start(i, 2), column);
  return kept_of(four, words, ivec4(in_run(i, 2)));
#endif
}
#define KEPT_SCALE args.kept_scale
#else
#define kept_of(four, corner, i, f) (four)
#define KEPT_SCALE 1.0
#endif
