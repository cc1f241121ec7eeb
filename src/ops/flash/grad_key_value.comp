// The gradients of key and value, or one of them. A workgroup gathers from all the queries that see
// its keys, in every head that shares them, so no atomics are needed. Scores are transposed here.

#define HOLDS_KEYS 1
#include "ops/flash/attention.glsl"

// The streamed rows' shifts, and then their means; see grad_query.comp.
#define TILE_FOURS (TILE / 4)
shared vec4 tile_statistics[STAGES][2 * TILE_FOURS];
vec4 coming_statistics;

void fetch_tiles(Corner corner) {
  fetch(SCORES, ROWS_OF(query, query, corner.head, corner.column, span.end, args.key_width));
  fetch(VALUES, ROWS_OF(grad, query, corner.head, corner.column, span.end, args.value_width));
  Index query = corner.column + THREAD_MOD(TILE_FOURS) * 4;
  coming_statistics = vec4(THREAD < TILE_FOURS ? T_INFINITY : 0);
  if (THREAD < 2 * TILE_FOURS && query < span.end) {
    Index place = statistic_at(corner.head, THREAD_DIV(TILE_FOURS), query);
    coming_statistics = uintBitsToFloat(load_constant_bits(args.statistics, place, 4));
  }
}

void publish_tiles() {
  publish(SCORES);
  publish(VALUES);
  if (THREAD < 2 * TILE_FOURS) tile_statistics[stage][THREAD] = coming_statistics;
}

void add_tile(Corner corner, const bool edge) {
  Scores weights = score_tile(corner, args.scale, edge);
#if SUMS_KEYS
  Scores grads = multiply(VALUES);
#endif
  EACH_FOUR(i, f) {
    vec4 all = weights_of(weights[i][f] - tile_statistics[stage][own_column(f) >> 2], 1);
    vec4 kept = kept_of(vec4(1), corner, i, f);
    weights[i][f] = all * kept;
#if SUMS_KEYS
    vec4 means = tile_statistics[stage][TILE_FOURS + (own_column(f) >> 2)];
    grads[i][f] = before_score_mod(all * fma(grads[i][f], kept * KEPT_SCALE, -means), i, f);
#endif
  }
#if SUMS_VALUES
  accumulate(VALUES, weights);
#endif
#if SUMS_KEYS
  accumulate(SCORES, grads);
#endif
}

void main() {
  if (!find_task(args.heads / args.heads_per_key, args.keys)) return;
  start_walk(task.head * args.heads_per_key, args.heads_per_key);
  hold(SCORES, ROWS_OF(key, key, task.head, task.first_row, task.keys, args.key_width));
#if SUMS_KEYS
  hold(VALUES, ROWS_OF(value, key, task.head, task.first_row, task.keys, args.value_width));
#endif
  clear_sums();
  FINISH_WALK()
#if SUMS_KEYS
  emit(SCORES, TARGET(grad_key, key, 0, args.key_width), same_for_all_rows(args.scale));
#endif
#if SUMS_VALUES
  emit(VALUES, TARGET(grad_value, key, args.key_width, args.value_width),
       same_for_all_rows(KEPT_SCALE));
#endif
}
