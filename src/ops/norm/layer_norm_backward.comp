#include "ops/norm/layer_norm.glsl"

void main() {
  find_share();
  HOLD(grad)
  HOLD(values)
  Index row = min(share.row, args.rows - 1);
  T mean = load_mean_at(row), rstd = load_rstd_at(row);

  T shift = 0, slope = 0;
  FOR_SHARE {
    Vector grad = weighted(GET(grad));
    shift += sum_of(grad);
    slope += sum_of(grad * (GET(values) - mean) * rstd);
  }
  shift = team_sum(shift) / T(args.row_length);
  slope = team_sum(slope) / T(args.row_length);

  FOR_SHARE {
    Vector normalized = (GET(values) - mean) * rstd;
    STORE(grad_input, offset, (weighted(GET(grad)) - shift - normalized * slope) * rstd);
  }
}
