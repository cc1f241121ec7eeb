// The gradients of key and value, or one of them. A workgroup gathers from all the queries that see
// its keys, in every head that shares them, so no atomics are needed. Scores are transposed here.

#define HOLDS_KEYS 1
#include "ops/flash/attention.glsl"

// The streamed rows' shifts, and then their means; see grad_query.comp.
#define TILE_FOURS (TILE / 4)
shared vec4 tile_statistics[2 * TILE_FOURS];
vec4 coming_statistics;

void fetch_queries(Corner corner) {
  Index batch = corner.batch, head = corner.head, first = corner.column;
  fetch_tiles(ROWS_OF(query, batch, head, first, args.queries, args.key_width),
              ROWS_OF(grad, batch, head, first, args.queries, args.value_width));
  coming_statistics = load4_statistics_at(offset_statistics(
      batch, head, THREAD_DIV(TILE_FOURS) & 1, first + THREAD_MOD(TILE_FOURS) * 4));
}

void add_tile(Corner corner) {
  Scores weights = score_tile(corner);
  Scores kept;
  EACH_FOUR(i, f) {
    weights[i][f] = decay(weights[i][f] - tile_statistics[own_column(f) >> 2]);
    kept[i][f] = weights[i][f] * dropout_four(corner, i, f);
  }
#ifdef HAS_grad_value
  accumulate(VALUES, kept, VALUES);
#endif
#ifdef HAS_grad_key
  Scores grads = multiply(VALUES);
  EACH_FOUR(i, f) {
    vec4 means = tile_statistics[TILE_FOURS + (own_column(f) >> 2)];
#ifdef HAS_philox_seed
    grads[i][f] = kept[i][f] * grads[i][f] - weights[i][f] * means;
#else
    grads[i][f] = weights[i][f] * (grads[i][f] - means);
#endif
  }
  accumulate(SCORES, grads, SCORES);
#endif
}

void main() {
  Index batch, key_head, first;
  if (!find_rows(args.heads / args.heads_per_key, args.keys, batch, key_head, first)) return;
  Index first_query = max(first - args.lookahead, 0);
  Index tiles = (max(args.queries - first_query, 0) + TILE - 1) / TILE * args.heads_per_key;

  Corner next = Corner(batch, key_head * args.heads_per_key, first, first_query);
  if (tiles > 0) fetch_queries(next);
  hold(SCORES, ROWS_OF(key, batch, key_head, first, args.keys, args.key_width));
#ifdef HAS_grad_key
  hold(VALUES, ROWS_OF(value, batch, key_head, first, args.keys, args.value_width));
#endif
  clear_sums();
  [[dont_unroll]] for (; tiles > 0; --tiles) {
    barrier();
    publish_tiles();
    if (THREAD < 2 * TILE_FOURS) tile_statistics[THREAD] = coming_statistics;
    barrier();
    Corner corner = next;
    next.column += TILE;
    if (next.column >= args.queries) {
      next.column = first_query;
      ++next.head;
    }
    if (tiles > 1) fetch_queries(next);
    add_tile(corner);
  }

  PerRow factors;
#ifdef HAS_grad_key
  UNROLLED(i, OWN_ROWS) factors[i] = args.scale;
  emit(SCORES, ROWS_OF(grad_key, batch, key_head, first, args.keys, args.key_width), factors);
#endif
#ifdef HAS_grad_value
  UNROLLED(i, OWN_ROWS) factors[i] = 1;
  emit(VALUES, ROWS_OF(grad_value, batch, key_head, first, args.keys, args.value_width), factors);
#endif
}
