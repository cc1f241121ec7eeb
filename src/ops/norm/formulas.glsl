// The pointwise steps of the norms, and the terms of their sums.

#include "glsl/math.glsl"

T scale_and_shift(T x, T mean, T scale, T shift) { return (x - mean) * scale + shift; }
T normalized(T x, T mean, T rstd) { return (x - mean) * rstd; }
T normalized(T x, T mean, T rstd, T weight) { return normalized(x, mean, rstd) * weight; }
T normalized(T x, T mean, T rstd, T weight, T bias) {
  return normalized(x, mean, rstd, weight) + bias;
}

// With statistics that do not follow the input.
T fixed_batch_norm(T x, T mean, T variance, T weight, T bias, T eps) {
  return scale_and_shift(x, mean, math_rsqrt(variance + eps) * weight, bias);
}
T fixed_batch_norm(T x, T mean, T variance, T weight, T eps) {
  return fixed_batch_norm(x, mean, variance, weight, T(0), eps);
}
T fixed_batch_norm_backward(T grad, T variance, T weight, T eps) {
  return grad * (math_rsqrt(variance + eps) * weight);
}

// The terms of the bias's gradient, and of the weight's.
T parameter_terms(T grad, T x, T mean, out T for_weight) {
  for_weight = grad * (x - mean);
  return grad;
}
T parameter_terms(T grad, T x, T mean, T rstd, out T for_weight) {
  for_weight = grad * (x - mean) * rstd;
  return grad;
}
T rms_weight_term(T grad, T x, T rstd) { return grad * (x * rstd); }
T weighted_terms(T sum, T dot, T weight, out T weighted_dot) {
  weighted_dot = dot * weight;
  return sum * weight;
}

// Each takes from the gradient a line, offset + slope * x, that the statistics account for.
T batch_norm_backward(T grad, T x, T mean, T offset, T slope, T scale) {
  return (grad - offset - (x - mean) * slope) * scale;
}
T group_norm_backward(T grad, T weight, T x, T mean, T rstd, T offset, T slope, T members) {
  T line = offset + normalized(x, mean, rstd) * slope;
  return (grad * weight - line / members) * rstd;
}

T weight_norm(T v, T g, T norm) { return v * (g / norm); }
T weight_norm_backward(T grad, T v, T g, T dot, T norm) {
  T along_v = v / norm * (dot / norm);
  return g / norm * (grad - along_v);
}
T renorm_factor(T norm, T limit, T margin) { return norm > limit ? limit / (norm + margin) : T(1); }
