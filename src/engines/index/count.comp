// Counts how often each position is named.

#include "glsl/fault.glsl"

#define Point int64_t
Point point_at(Index point) { return Point(load_chosen(point)); }

Index bin_of(Point given) {
  if (given >= 0 && given < counts_size(0)) return Index(given);
  report_fault(given, counts_size(0));
  return -1;
}

#include "engines/index/count.glsl"
