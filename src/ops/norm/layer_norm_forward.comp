#include "ops/norm/layer_norm.glsl"

Vector values[SLOTS];

void fetch(int slot, Index column) { values[slot] = LOAD(values, offset_of(column)); }

void main() {
  find_row(swept_workgroup());
  bool leads = row.exists && team_lane() == 0;
  if (args.row_length > 0) fetch_batch();

  T mean = 0;
#ifdef HAS_mean
  // Summing distances from the first element keeps the digits of a row far from zero.
  T pivot = args.row_length > 0 ? load_values_at(row.start) : T(0);
  T sum = 0;
  FOR_SHARE sum += sum_of(values[slot] - pivot);
  mean = pivot + team_sum(sum) / T(max(args.row_length, 1));
  if (leads) store_mean_at(row.index, mean);
#endif

  T squares = 0;
  FOR_SHARE {
    Vector deviation = values[slot] - mean;
    squares += sum_of(deviation * deviation);
  }
  T rstd = math_rsqrt(team_sum(squares) / T(args.row_length) + args.eps);
  if (leads) store_rstd_at(row.index, rstd);

  FOR_SHARE {
    Vector vector = weighted((values[slot] - mean) * rstd, column);
#ifdef HAS_bias
    vector += LOAD(bias, column);
#endif
    STORE(result, offset_of(column), vector);
  }
}
