// The query's gradient, from weights that are computed again. It also leaves each row's statistics
// for grad_key_value.comp: its logsumexp, and the weighted mean of its weights' gradients.

#define HOLDS_KEYS 0
#include "ops/flash/attention.glsl"

void main() {
  Index batch, head, first;
  if (!find_rows(args.heads, args.queries, batch, head, first)) return;
  Index key_head = head / args.heads_per_key;
  Index end = visible_keys(first);
  Rows upstream = ROWS_OF(grad, batch, head, first, args.queries, args.value_width);
  Rows result = ROWS_OF(result, batch, head, first, args.queries, args.value_width);

  PerRow shifts, means, scales;
  UNROLLED(i, OWN_ROWS) {
    Index row = min(first + own_row(i), args.queries - 1);
    shifts[i] = load_logsumexp_at((batch * args.heads + head) * args.queries + row);
    scales[i] = args.scale;
    means[i] = 0;
    UNROLLED(f, HEAD / 4 / LANES) {
      int column = (f * LANES + own_lane()) * 4;
      means[i] +=
          dot(load_four(upstream, own_row(i), column), load_four(result, own_row(i), column));
    }
  }
  combine_lanes(means, false);
  if (own_lane() == 0) {
    UNROLLED(i, OWN_ROWS) {
      store_statistics(batch, head, 0, first + own_row(i), shifts[i]);
      store_statistics(batch, head, 1, first + own_row(i), means[i]);
    }
  }

  fetch_keys(batch, key_head, 0, end);
  hold(SCORES, ROWS_OF(query, batch, head, first, args.queries, args.key_width));
  hold(VALUES, upstream);
  clear_sums();
  [[dont_unroll]] for (Index column = 0; column < end; column += TILE) {
    advance_keys(batch, key_head, column, end);
    Corner corner = Corner(batch, head, first, column);
    Scores scores = score_tile(corner);
    Scores grads = multiply(VALUES);
    EACH_FOUR(i, f) {
      grads[i][f] =
          decay(scores[i][f] - shifts[i]) * (grads[i][f] * dropout_four(corner, i, f) - means[i]);
    }
    accumulate(SCORES, grads, SCORES);
  }
  emit(SCORES, ROWS_OF(grad_query, batch, head, first, args.queries, args.key_width), scales);
}
