#include "ops/index/segments.glsl"
#include "engines/reduce/reducers.glsl"

DECLARE_TEAM_REDUCTION(team_total, Total, combine)

void main() {
  Segment segment = find_segment();
  Total own = NOTHING;
  for (Index i = segment.start + team_lane(); i < segment.end; i += IN_FLIGHT * team_size()) {
    T values[IN_FLIGHT];
    [[unroll]] for (int k = 0; k < IN_FLIGHT; ++k) {
      values[k] = load_data(segment.outer, min(i + k * team_size(), segment.end - 1), segment.inner);
    }
    [[unroll]] for (int k = 0; k < IN_FLIGHT; ++k) {
      if (i + k * team_size() < segment.end) own = combine(own, total_of(values[k], 0));
    }
  }
  own = team_total(own);
  if (!segment.exists || team_lane() != 0) return;
#ifdef HAS_initial
  own = combine(total_of(args.initial, 0), own);
#endif
#ifdef finished
  T total = finished(own);
#else
  T total = own;
#endif
#if MEAN && !defined(HAS_initial)
  if (segment.start == segment.end) total = T_NAN;
#endif
  if (MEAN == 1 && segment.start < segment.end) total /= T(segment.end - segment.start);
  store_result(segment.outer, segment.number, segment.inner, total);
}
