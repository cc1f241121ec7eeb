#include "ops/index/segments.glsl"
#include "engines/reduce/reducers.glsl"

DECLARE_TEAM_REDUCTION(team_total, Total, combine)

void main() {
  Segment segment = find_segment();
  T total = NOTHING;
  FOR_SHARE(i, segment) total = combine(total, load_data(segment.outer, i, segment.inner));
  total = team_total(total);
  if (!segment.exists || team_lane() != 0) return;
#ifdef HAS_initial
  total = combine(args.initial, total);
#elif MEAN
  if (segment.start == segment.end) total = T_NAN;
#endif
  if (MEAN == 1 && segment.start < segment.end) total /= T(segment.end - segment.start);
  store_result(segment.outer, segment.number, segment.inner, total);
}
