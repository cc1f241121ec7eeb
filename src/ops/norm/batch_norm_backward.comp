// For each channel, from the sums of grad and of grad * (x - mean): the parameters' gradients, and
// the coefficients of (grad - sum - (x - mean) * dot) * scale.

#include "glsl/math.glsl"

void main() {
  Index c = thread_index();
  if (c >= args.channels) return;
  T invstd = TRAINING == 1 ? load_spread(c) : math_rsqrt(load_spread(c) + args.eps);
  T sum = load_sum_at(c), grad_weight = load_dot_at(c) * invstd;
#ifdef HAS_grad_weight
  store_grad_weight_at(c, grad_weight);
#endif
#ifdef HAS_grad_bias
  store_grad_bias_at(c, sum);
#endif
  store_sum_at(c, sum / args.count);
  store_dot_at(c, grad_weight * invstd / args.count);
#ifdef HAS_weight
  store_scale_at(c, invstd * load_weight(c));
#else
  store_scale_at(c, invstd);
#endif
}
