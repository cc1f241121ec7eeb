// The rows of a contiguous tensor along any one dimension, a team to each.

#include "glsl/math.glsl"
#include "glsl/team.glsl"

#define PLAIN 0
#define LOG 1
#define SAFE 2

T plus(T a, T b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_sum, T, plus)

// This thread's elements, as offsets. There are none in a row past the end.
struct Share {
  Index first, end, step;
};

Share find_share() {
  Index row = team_row(group_index());
  if (row >= args.rows) return Share(0, 0, 1);
  Index spacing = args.spacing[0].value;
  Index inner = peel(row, args.spacing[0]);
  Index start = row * args.row_length * spacing + inner;
  return Share(start + team_lane() * spacing, start + args.row_length * spacing,
               team_size() * spacing);
}

#define FOR_SHARE(i, share) for (Index i = share.first; i < share.end; i += share.step)
