// For each channel, the statistics and the coefficients of (x - mean) * scale + shift.

#include "glsl/math.glsl"

void main() {
  Index c = thread_index();
  if (c >= args.channels) return;
#if TRAINING
  T mean = load_mean_at(c), squares = load_squares_at(c);
  T scale = squares == 0 && args.eps == 0 ? T(0) : math_rsqrt(squares / args.count + args.eps);
  store_save_mean_at(c, mean);
  store_save_invstd_at(c, scale);
#ifdef HAS_running_mean
  T kept = 1 - args.momentum;
  store_running_mean(c, args.momentum * mean + kept * load_running_mean(c));
  store_running_var(c, args.momentum * (squares / (args.count - 1)) + kept * load_running_var(c));
#endif
#else
  T scale = math_rsqrt(load_running_var(c) + args.eps);
  store_mean_at(c, load_running_mean(c));
#endif

#ifdef HAS_weight
  scale *= load_weight(c);
#endif
  store_scale_at(c, scale);
#ifdef HAS_bias
  store_shift_at(c, load_bias(c));
#else
  store_shift_at(c, 0);
#endif
}
