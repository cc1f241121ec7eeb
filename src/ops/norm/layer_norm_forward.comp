#include "ops/norm/layer_norm.glsl"

void main() {
  find_share();
  HOLD(values)

  // Summing distances from the first element keeps the digits of a row far from zero.
  T pivot = args.row_length > 0 ? load_values_at(share.start) : T(0);
  T sum = 0;
  FOR_SHARE sum += sum_of(GET(values) - pivot);
  T mean = pivot + team_sum(sum) / T(max(args.row_length, 1));

  T squares = 0;
  FOR_SHARE {
    Vector deviation = GET(values) - mean;
    squares += sum_of(deviation * deviation);
  }
  T rstd = math_rsqrt(team_sum(squares) / T(args.row_length) + args.eps);

  FOR_SHARE {
    Vector vector = weighted((GET(values) - mean) * rstd);
#ifdef HAS_bias
    vector += LOAD(bias, offset - share.start);
#endif
    STORE(result, offset, vector);
  }
  if (share.row < args.rows && team_lane() == 0) {
    store_mean_at(share.row, mean);
    store_rstd_at(share.row, rstd);
  }
}
