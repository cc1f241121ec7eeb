// The sums over all classes: the gradients by a sample's labels, or the loss of its only label.
// A workgroup takes one sample.

#include "engines/reduce/team.glsl"
#include "ops/loss/margin.glsl"

T add(T a, T b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_sum, T, add)

void main() {
  row = workgroup_index();
  if (row >= scores_size(0)) return;
  FOR_LABELS(label) {
    T sum = team_sum(sum_for_label(label, team_lane(), team_size()));
    if (team_lane() != 0) continue;
#ifdef HAS_grad
    store_result(row, label, -sum * load_grad(row) / args.divisor);
#else
    store_result(row, 0, sum / args.divisor);
#endif
  }
}
