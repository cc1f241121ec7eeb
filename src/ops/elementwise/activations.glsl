// Activations and their slopes, where they are too long for an expression.

#if T_IS_FLOATING

T normal_cdf(T a) { return 0.5 * (1 + math_erf(a * T_SQRT_HALF)); }
T gelu_slope(T a) {
  return normal_cdf(a) + a * math_exp(-0.5 * a * a) * (T_INVERSE_SQRT_PI * T_SQRT_HALF);
}

#define GELU_SCALE (2 * T_INVERSE_SQRT_PI * T_SQRT_HALF)
#define GELU_CUBIC BY_WIDTH(0.044715, 0.044715lf)
T gelu_tanh_term(T a) { return math_tanh(GELU_SCALE * (a + GELU_CUBIC * a * a * a)); }
T gelu_tanh_slope(T a) {
  T t = gelu_tanh_term(a);
  return 0.5 * (1 + t) + 0.5 * a * (1 - t * t) * GELU_SCALE * (1 + 3 * GELU_CUBIC * a * a);
}

T silu_slope(T a) {
  T s = math_sigmoid(a);
  return s * (1 + a * (1 - s));
}

T softplus(T a) { return math_log1p(math_exp(a)); }
T log_sigmoid(T a) { return math_min(a, 0) - softplus(-abs(a)); }
T hard_sigmoid(T a) { return rounded_div(math_min(math_max(a + 3, 0), 6), 6); }

T mish_slope(T a) {
  T t = math_tanh(softplus(a));
  return t + a * math_sigmoid(a) * (1 - t * t);
}

#endif
