// The input's gradient. With weight_parts, each workgroup also sums its rows' part of the
// parameters' gradients.

#include "ops/norm/layer_norm.glsl"

#define Pair BY_WIDTH(vec2, dvec2)
Pair plus(Pair a, Pair b) { return a + b; }
DECLARE_TEAM_REDUCTION(team_sums, Pair, plus)

T mean = 0, rstd;
Vector grads[SLOTS], normalized[SLOTS], weight_sums[SLOTS], bias_sums[SLOTS];

void fetch(int slot, Index column) {
  Vector grad = LOAD(grad, offset_of(column));
  normalized[slot] = (LOAD(values, offset_of(column)) - mean) * rstd;
  grads[slot] = weighted(grad, column);
#ifdef HAS_weight_parts
  if (row.exists) {
    weight_sums[slot] += grad * normalized[slot];
    bias_sums[slot] += grad;
  }
#endif
}

void differentiate_rows(Index workgroup) {
  find_row(workgroup);
  rstd = load_rstd_at(row.index);
#ifdef HAS_mean
  mean = load_mean_at(row.index);
#endif
  fetch_batch();

  // The statistics account for a line, offset + slope * normalized, in the gradient.
  Pair line = Pair(0);
  FOR_SHARE line += Pair(sum_of(grads[slot]), sum_of(grads[slot] * normalized[slot]));
  line = team_sums(line) / T(args.row_length);
#ifndef HAS_mean
  line.x = 0;
#endif
  FOR_SHARE {
    STORE(grad_input, offset_of(column), (grads[slot] - line.x - normalized[slot] * line.y) * rstd);
  }
}

#ifdef HAS_weight_parts
shared Vector team_parts[WORKGROUP_SIZE];

// The first team gets the sum over all teams.
Vector sum_over_teams(Vector sum) {
  int thread = local_thread();
  barrier();
  team_parts[thread] = sum;
  barrier();
  if (thread < team_size()) {
    for (int team = 1; team < team_count(); ++team) sum += team_parts[thread + team * team_size()];
  }
  return sum;
}

void main() {
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
    weight_sums[slot] = bias_sums[slot] = Vector(0);
  }
  for (Index turn = workgroup_index(); turn * team_count() < args.rows; turn += args.workgroups) {
    differentiate_rows(turn);
  }
  [[unroll]] for (int slot = 0; slot < SLOTS; ++slot) {
    bool stores = local_thread() < team_size() && column_of(slot) < args.row_length;
    Index at = workgroup_index() * args.row_length + column_of(slot);
    Vector sum = sum_over_teams(weight_sums[slot]);
    if (stores) STORE(weight_parts, at, sum);
#ifdef HAS_bias_parts
    sum = sum_over_teams(bias_sums[slot]);
    if (stores) STORE(bias_parts, at, sum);
#endif
  }
}
#else
void main() { differentiate_rows(swept_workgroup()); }
#endif
