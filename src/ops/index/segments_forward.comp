#include "ops/index/segments.glsl"
#include "engines/reduce/reducers.glsl"

DECLARE_TEAM_REDUCTION(team_total, Total, combine)

void main() {
  Segment segment = find_segment();
  Total own = NOTHING;
  FOR_SHARE(i, segment) own = combine(own, total_of(load_data(segment.outer, i, segment.inner), i));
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
