// Attention with a running softmax: when a row's maximum grows, its sums shrink to match.

#define HOLDS_KEYS 0
#define STAGGERED
#include "ops/flash/attention.glsl"

// A positive scale that no mask follows can wait until the exponent, which has a factor anyway.
#define EARLY_SCALE (DEFERS_SCALE != 0 ? 1.0 : args.scale)
#define LATE_SCALE (DEFERS_SCALE != 0 ? args.scale : 1.0)

PerRow maxima, totals;

// Values arrive while keys are multiplied and the other way round, so they wait in the same
// registers, and each goes into shared memory while the other is read.
void fetch_tiles(Corner corner) {
  Index head = task.head / args.heads_per_key;
  fetch(SCORES, ROWS_OF(key, key, head, corner.column, span.end, args.key_width));
}

void publish_tiles() { publish(SCORES); }

void add_tile(Corner corner, const bool edge) {
  float to_exponent = LATE_SCALE * LOG2_E;
  Index head = task.head / args.heads_per_key;
  Rows values = ROWS_OF(value, key, head, corner.column, span.end, args.value_width);
  fetch(VALUES, own_slice(values, VALUES));
  Scores scores = score_tile(corner, EARLY_SCALE, edge);
  publish(VALUES);
  fetch_tiles(walk.next);
  PerRow grown = maxima;
  EACH_FOUR(i, f) {
    vec2 pair = max(scores[i][f].xy, scores[i][f].zw);
    grown[i] = max(grown[i], max(pair.x, pair.y));
  }
  bool has_grown = false;
  UNROLLED(i, OWN_ROWS) has_grown = any(bvec2(has_grown, grown[i] > maxima[i]));
  if (may_hold_for_any(has_grown)) {
    combine_lanes(grown, true);
    PerRow factors;
    UNROLLED(i, OWN_ROWS) {
      factors[i] = exp2((maxima[i] - shift_of(grown[i])) * to_exponent);
      totals[i] *= factors[i];
    }
    maxima = grown;
    rescale(VALUES, factors);
  }
  EACH_FOUR(i, f) {
    vec4 weights = weights_of(scores[i][f] - shift_of(maxima[i]), LATE_SCALE);
    totals[i] += (weights.x + weights.y) + (weights.z + weights.w);
    scores[i][f] = kept_of(weights, corner, i, f);
  }
  barrier();
  accumulate(VALUES, scores);
}

void finish() {
  combine_lanes(totals, false);
  PerRow factors;
  UNROLLED(i, OWN_ROWS) {
    Index row = task.first_row + own_row(i);
    bool writes = own_lane() == 0 && task.slice == 0 && row < task.queries;
    float maximum = maxima[i] * LATE_SCALE;
    totals[i] *= exp2(-ROUNDING_EXPONENT);
#ifdef HAS_partials
    factors[i] = KEPT_SCALE;
    Index place = offset_partials(task.batch, task.head, row, task.chunk, args.value_width);
    if (writes) store4_partials_at(place, vec4(maximum, totals[i], 0, 0));
#else
    factors[i] = KEPT_SCALE / divisor_of(totals[i]);
    if (writes) store_logsumexp_at(logsumexp_at(row), logsumexp_of(maximum, totals[i]));
#endif
  }
  emit(VALUES, TARGET(result, query, 0, args.value_width), factors);
}

void main() {
  if (!find_task(args.heads, args.queries)) return;
  start_walk(task.head, 1);
  hold(SCORES, ROWS_OF(query, query, task.head, task.first_row, task.queries, args.key_width));
  clear_sums();
  maxima = same_for_all_rows(T_LOWEST);
  totals = same_for_all_rows(0);
  FINISH_WALK()
  finish();
}
