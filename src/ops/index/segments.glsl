// A team works on one segment of the middle dimension of `data`, at one outer and inner position.

#include "glsl/fault.glsl"
#include "glsl/math.glsl"
#include "engines/reduce/team.glsl"

struct Segment {
  bool exists;
  Index outer, number, inner, start, end;
};

// One that does not exist or does not fit is empty.
Segment find_segment() {
  Segment segment;
  segment.outer = team_row(workgroup_index());
  segment.inner = peel(segment.outer, args.shape[1]);
  segment.number = peel(segment.outer, args.shape[0]);
  segment.exists = segment.outer < data_size(0);
  segment.start = segment.end = 0;
  if (segment.exists) {
    int64_t start = load_bounds(segment.outer, segment.number);
    int64_t end = load_bounds(segment.outer, segment.number + 1);
    if (start < 0 || end < start || end > data_size(1)) {
      report_fault(int64_t(segment.number), int64_t(data_size(1)));
    } else {
      segment.start = Index(start);
      segment.end = Index(end);
    }
  }
  return segment;
}
