#include "ops/norm/layer_norm.glsl"

void main() {
  Index row = team_row(group_index()), start = row * args.row_length;

  // Summing distances from the first element keeps the digits of a row far from zero.
  T pivot = row < args.rows && args.row_length > 0 ? load_values_at(start) : T(0);
  T sum = 0;
  FOR_COLUMNS(i, row) sum += load_values_at(start + i) - pivot;
  T mean = pivot + team_sum(sum) / T(max(args.row_length, 1));

  T squares = 0;
  FOR_COLUMNS(i, row) {
    T deviation = load_values_at(start + i) - mean;
    squares += deviation * deviation;
  }
  T rstd = math_rsqrt(team_sum(squares) / T(args.row_length) + args.eps);

  FOR_COLUMNS(i, row) {
    T value = weighted((load_values_at(start + i) - mean) * rstd, i);
#ifdef HAS_bias
    value += load_bias_at(i);
#endif
    store_result_at(start + i, value);
  }
  if (row < args.rows && team_lane() == 0) {
    store_mean_at(row, mean);
    store_rstd_at(row, rstd);
  }
}
