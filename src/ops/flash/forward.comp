// Attention with a running softmax: whenever a row's maximum grows, its sums shrink to match.

#define HOLDS_KEYS 0
#include "ops/flash/attention.glsl"

// A row that has seen only masked keys has weights of 0, not NaN.
float shift_of(float maximum) { return maximum == T_LOWEST ? 0 : maximum; }

void main() {
  Index batch, head, first;
  if (!find_rows(args.heads, args.queries, batch, head, first)) return;
  Index key_head = head / args.heads_per_key;
  Index end = visible_keys(first);

  fetch_keys(batch, key_head, 0, end);
  hold(SCORES, ROWS_OF(query, batch, head, first, args.queries, args.key_width));
  clear_sums();
  PerRow maxima, totals, factors;
  UNROLLED(i, OWN_ROWS) {
    maxima[i] = T_LOWEST;
    totals[i] = 0;
  }

  [[dont_unroll]] for (Index column = 0; column < end; column += TILE) {
    advance_keys(batch, key_head, column, end);
    Corner corner = Corner(batch, head, first, column);
    Scores scores = score_tile(corner);
    PerRow grown = maxima;
    EACH_FOUR(i, f) {
      vec2 larger = max(scores[i][f].xy, scores[i][f].zw);
      grown[i] = max(grown[i], max(larger.x, larger.y));
    }
    combine_lanes(grown, true);
    UNROLLED(i, OWN_ROWS) {
      factors[i] = decay(maxima[i] - shift_of(grown[i]));
      totals[i] *= factors[i];
    }
    maxima = grown;
    EACH_FOUR(i, f) {
      vec4 weights = decay(scores[i][f] - shift_of(maxima[i]));
      totals[i] += (weights.x + weights.y) + (weights.z + weights.w);
      scores[i][f] = weights * dropout_four(corner, i, f);
    }
    rescale(VALUES, factors);
    accumulate(VALUES, scores, VALUES);
  }

  combine_lanes(totals, false);
  UNROLLED(i, OWN_ROWS) {
    float total = totals[i] == 0 ? 1 : totals[i];
    factors[i] = 1 / total;
    Index row = first + own_row(i);
    if (own_lane() == 0 && row < args.queries) {
      store_logsumexp_at((batch * args.heads + head) * args.queries + row,
                         shift_of(maxima[i]) + math_log(total));
    }
  }
  emit(VALUES, ROWS_OF(result, batch, head, first, args.queries, args.value_width), factors);
}
