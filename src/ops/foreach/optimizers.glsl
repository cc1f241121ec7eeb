// One element's step of each fused optimizer. Each returns the new weight.

#include "glsl/math.glsl"
#include "engines/elementwise/chunks.glsl"

#define PROCEEDS prepare()

T rate;
T second_correction;

// Works out what a row's elements share, and says whether the step is to be taken.
bool prepare() {
  rate = T(load_rate_at(0));
#ifdef HAS_log_beta1
  T step = load_f32(row_word(), 0);
  rate /= -math_expm1(step * args.log_beta1);
  second_correction = math_sqrt(-math_expm1(step * args.log_beta2));
#elif defined(HAS_rate_decay)
  rate /= 1 + (load_f32(row_word(), 0) - 1) * args.rate_decay;
#endif
#ifdef HAS_found_inf
  return load_found_inf_at(0) != 1;
#else
  return true;
#endif
}

// The direction of ascent. The stored gradient loses its scale, as on the CPU.
T slope_of(T weight, inout T gradient) {
#ifdef HAS_grad_scale
  gradient /= T(load_grad_scale_at(0));
#endif
  T slope = args.direction * gradient;
  return args.weight_decay != 0 ? slope + args.weight_decay * weight : slope;
}

#ifdef HAS_log_beta1

T adam(T weight, inout T gradient, inout T mean, inout T square, inout T highest_square) {
  T slope = slope_of(weight, gradient);
  mean += args.rest1 * (slope - mean);
  square = args.beta2 * square + args.rest2 * slope * slope;
  highest_square = math_max(highest_square, square);  // an absent column reads as 0
  T spread = math_sqrt(highest_square) / second_correction + args.epsilon;
  return weight * (1 - T(load_rate_at(0)) * args.decoupled_decay) - rate * mean / spread;
}

#elif defined(HAS_rate_decay)

T adagrad(T weight, inout T gradient, inout T squares) {
  T slope = slope_of(weight, gradient);
  squares += slope * slope;
  return weight - rate * slope / (math_sqrt(squares) + args.epsilon);
}

#else

T sgd(T weight, inout T gradient, inout T velocity) {
  T slope = slope_of(weight, gradient);
  if (args.momentum == 0) return weight - rate * slope;
  velocity = args.is_first != 0 ? slope : args.momentum * velocity + args.undamped * slope;
  return weight - rate * (args.nesterov != 0 ? slope + args.momentum * velocity : velocity);
}

#endif
