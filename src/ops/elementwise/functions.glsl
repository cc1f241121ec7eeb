// Operators that are too long for an expression.

#if T_IS_FLOATING

T sign_of(T a) { return T(a > 0) - T(a < 0); }

// From the nearer end, so that weights 0 and 1 are exact.
T interpolate(T a, T b, T weight) {
  return abs(weight) < 0.5 ? a + weight * (b - a) : b - (b - a) * (1 - weight);
}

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

#elif T_IS_INTEGER

T sign_of(T a) { return T(a > T(0)) - T(a < T(0)); }

#ifdef HAS_fault_word
// GLSL leaves negative operands undefined, so this divides magnitudes.
T truncated_quotient(T a, T b) {
  if (b == T(0)) {
    report_fault(0, 0);
    return T(0);
  }
#if T_BITS == 64
#define Magnitude uint64_t
#else
#define Magnitude uint
#endif
  T size = T(Magnitude(a < T(0) ? -a : a) / Magnitude(b < T(0) ? -b : b));
  return (a < T(0)) != (b < T(0)) ? -size : size;
}

T floored_quotient(T a, T b) {
  T quotient = truncated_quotient(a, b);
  return quotient - T(quotient * b != a && (a < T(0)) != (b < T(0)));
}
#endif

#endif
