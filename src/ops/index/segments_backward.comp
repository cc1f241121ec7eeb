#include "ops/index/segments.glsl"

#if defined(REDUCE_MAX) || defined(REDUCE_MIN)
#define EXTREME
Index add_counts(Index a, Index b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_count_of, Index, add_counts)
#endif

#define FOR_SHARE(i, segment) \
  for (Index i = segment.start + team_lane(); i < segment.end; i += team_size())

T value_at(Segment segment, Index i) { return load_data(segment.outer, i, segment.inner); }

bool attains(T value, T extreme) { return value == extreme || isnan(value); }

T product_without(Segment segment, Index skipped) {
#ifdef HAS_initial
  T product = args.initial;
#else
  T product = 1;
#endif
  for (Index i = segment.start; i < segment.end; ++i) {
    if (i != skipped) product *= value_at(segment, i);
  }
  return product;
}

void main() {
  Segment segment = find_segment();
  T result = 0, grad = 0;
  if (segment.exists) {
    result = load_result(segment.outer, segment.number, segment.inner);
    grad = load_grad(segment.outer, segment.number, segment.inner);
  }
#ifdef EXTREME
  Index ties = 0;
  FOR_SHARE(i, segment) ties += Index(attains(value_at(segment, i), result));
  ties = team_count_of(ties);
  if (grad > 0) grad /= T(ties);  // the CPU shares out only positive gradients
#endif
  FOR_SHARE(i, segment) {
    T value = value_at(segment, i);
#if defined(EXTREME)
    T share = attains(value, result) ? grad : T(0);
#elif defined(REDUCE_PRODUCT)
    T share = attains(value, 0) ? grad * product_without(segment, i) : grad * result / value;
#else
    T share = MEAN == 1 ? grad / T(segment.end - segment.start) : grad;
#endif
    store_grad_data(segment.outer, i, segment.inner, share);
  }
}
