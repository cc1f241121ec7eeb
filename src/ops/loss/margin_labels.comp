// The gradients by a sample's labels, each of which is a sum over all classes. A workgroup takes
// one sample.

#include "engines/reduce/team.glsl"
#include "ops/loss/margin.glsl"

T add(T a, T b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_sum, T, add)

void main() {
  row = workgroup_index();
  if (row >= scores_size(0)) return;
  FOR_LABELS(label) {
    T sum = team_sum(slope_by_label(label, team_lane(), team_size()));
    if (team_lane() == 0) store_result(row, label, sum * load_grad(row) / args.divisor);
  }
}
