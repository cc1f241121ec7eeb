// The query's gradient, from weights that are computed again. It also leaves each row's statistics
// for grad_key_value.comp: its logsumexp, and the weighted mean of its weights' gradients.
// Past the last query, an infinite logsumexp makes the weights 0.

#define HOLDS_KEYS 0
#include "ops/flash/attention.glsl"

PerRow shifts, means;

void find_statistics(Rows upstream) {
  Rows result = ROWS_OF(result, query, task.head, task.first_row, task.queries, args.value_width);
  UNROLLED(i, OWN_ROWS) {
    Index row = min(task.first_row + own_row(i), task.queries - 1);
    shifts[i] = shift_of(load_logsumexp_at(logsumexp_at(row)));
    means[i] = 0;
    UNROLLED(f, (VALUE_HEAD / 4 + LANES - 1) / LANES) {
      int column = own_column(f);
      means[i] +=
          dot(load_four(upstream, own_row(i), column), load_four(result, own_row(i), column));
    }
  }
  combine_lanes(means, false);
  UNROLLED(i, OWN_ROWS) {
    Index row = task.first_row + own_row(i);
#ifdef HAS_grad_logsumexp
    means[i] -= load_grad_logsumexp(task.batch, task.head, min(row, task.queries - 1));
#endif
    if (own_lane() == 0 && task.slice == 0 && (row & ~3) < task.queries) {
      float shift = row < task.queries ? shifts[i] : T_INFINITY;
      store_statistics_at(statistic_at(task.head, 0, row), shift);
      store_statistics_at(statistic_at(task.head, 1, row), means[i]);
    }
  }
}

void fetch_tiles(Corner corner) {
  Index head = task.head / args.heads_per_key;
  fetch(SCORES, ROWS_OF(key, key, head, corner.column, span.end, args.key_width));
  fetch(VALUES, ROWS_OF(value, key, head, corner.column, span.end, args.value_width));
}

void publish_tiles() {
  publish(SCORES);
  publish(VALUES);
}

void add_tile(Corner corner, const bool edge) {
  Scores scores = score_tile(corner, args.scale, edge);
  Scores grads = multiply(VALUES);
  EACH_FOUR(i, f) {
    vec4 kept = kept_of(vec4(KEPT_SCALE), corner, i, f);
    grads[i][f] = weights_of(scores[i][f] - shifts[i], 1) * fma(grads[i][f], kept, vec4(-means[i]));
    grads[i][f] = before_score_mod(grads[i][f], i, f);
  }
  accumulate(SCORES, grads);
}

void main() {
  if (!find_task(args.heads, args.queries)) return;
  start_walk(task.head, 1);
  Rows upstream = ROWS_OF(grad, query, task.head, task.first_row, task.queries, args.value_width);
  hold(SCORES, ROWS_OF(query, query, task.head, task.first_row, task.queries, args.key_width));
  hold(VALUES, upstream);
  find_statistics(upstream);
  clear_sums();
  FINISH_WALK()
  emit(SCORES, TARGET(grad_query, query, 0, args.key_width), same_for_all_rows(args.scale));
}
