// What the reductions of batch norm do with the totals of channel c. The parameters are loaded
// first, since a load cannot overtake a store.

#include "glsl/math.glsl"

T weighted(Index c, T invstd) {
#ifdef HAS_weight
  return invstd * load_weight(c);
#else
  return invstd;
#endif
}

#ifdef HAS_save_mean
// Stores the statistics, and the coefficients of (x - mean) * scale + shift. Returns the mean.
T finish_forward(Index c, T mean, T squares, T count) {
  T invstd = squares == 0 && args.eps == 0 ? T(0) : math_rsqrt(squares / count + args.eps);
  T scale = weighted(c, invstd), shift = 0;
#ifdef HAS_bias
  shift = load_bias(c);
#endif
#ifdef HAS_running_mean
  T kept = 1 - args.momentum;
  store_running_mean(c, args.momentum * mean + kept * load_running_mean(c));
  store_running_var(c, args.momentum * (squares / (count - 1)) + kept * load_running_var(c));
#endif
  store_save_mean_at(c, mean);
  store_save_invstd_at(c, invstd);
  store_scale_at(c, scale);
  store_shift_at(c, shift);
  return mean;
}
#else
// From the sums of grad and of grad * (x - mean), stores the parameters' gradients, and the
// coefficients of (grad - offset - (x - mean) * slope) * scale. Returns the offset.
T finish_backward(Index c, T sum, T dot, T count) {
  T invstd = TRAINING == 1 ? load_spread(c) : math_rsqrt(load_spread(c) + args.eps);
  T grad_weight = dot * invstd, scale = weighted(c, invstd);
#ifdef HAS_grad_weight
  store_grad_weight_at(c, grad_weight);
#endif
#ifdef HAS_grad_bias
  store_grad_bias_at(c, sum);
#endif
  store_slope_at(c, grad_weight * invstd / count);
  store_scale_at(c, scale);
  return sum / count;
}
#endif
