#include "ops/norm/layer_norm.glsl"

void main() {
  Index row = team_row(group_index()), start = row * args.row_length;
  T mean = load_mean_at(min(row, args.rows - 1)), rstd = load_rstd_at(min(row, args.rows - 1));

  T offset = 0, slope = 0;
  FOR_COLUMNS(i, row) {
    T grad = weighted(load_grad_at(start + i), i);
    offset += grad;
    slope += grad * (load_values_at(start + i) - mean) * rstd;
  }
  offset = team_sum(offset) / T(args.row_length);
  slope = team_sum(slope) / T(args.row_length);

  FOR_COLUMNS(i, row) {
    T grad = weighted(load_grad_at(start + i), i);
    T normalized = (load_values_at(start + i) - mean) * rstd;
    store_grad_input_at(start + i, (grad - offset - normalized * slope) * rstd);
  }
}
