// Relatives of erf that keep their precision in the tails.

#ifndef ERROR_FUNCTION_GLSL
#define ERROR_FUNCTION_GLSL

#include "glsl/fitted/special.glsl"
#include "glsl/math.glsl"

// e^(sign x^2). The square of x's leading digits is exact, so its rounding is not magnified.
T exp_of_square(T x, T sign) {
  if (!(abs(x) < BY_WIDTH(9, 26))) return math_exp(sign * x * x);
  T leading = math_trunc(x * 64) / 64;
  return math_exp(sign * leading * leading) * math_exp(sign * (x - leading) * (x + leading));
}

#if T_BITS == 64
T erfcx_of_positive(T x) {
  if (!(x >= 1)) return math_exp(x * x) - scaled_erf(x, 41);
  return scaled_erfc(x, 16 + int(200 / (x * x)));
}
#else
T erfcx_of_positive(T x) {
  T ratio = 1 - 2 / (x + 2);
  return 0.5 * fma(ratio, fitted_erfcx(ratio - 0.5), 1) / (x + 0.5);
}
#endif

T op_erfcx(T x) {
  T tail = erfcx_of_positive(abs(x));
  return x < 0 ? 2 * exp_of_square(x, 1) - tail : tail;
}

T math_erfc(T x) {
  T tail = exp_of_square(x, -1) * erfcx_of_positive(abs(x));
  return x < 0 ? 2 - tail : tail;
}

T op_log_ndtr(T x) {
  T scaled = x * T_SQRT_HALF, tail = erfcx_of_positive(abs(scaled)) / 2;
  return x < 0 ? math_log(tail) - scaled * scaled : math_log1p(-tail * exp_of_square(scaled, -1));
}

// `tail` is 1 - |y|, which the caller may know more precisely than y.
T inverse_erf(T y, T tail) {
  if (!(tail > 0)) return tail == 0 ? math_copysign(T_INFINITY, y) : T_NAN;
#if T_BITS == 64
  const T HALF_ROOT_PI = 0.5 / T_INVERSE_SQRT_PI;
  if (tail > 0.5) {
    T x = HALF_ROOT_PI * y * (1 + y * y * (0.2618 + y * y * 0.17));
    for (int i = 0; i < 3; ++i) {  // Newton's method on erf
      x -= HALF_ROOT_PI * (scaled_erf(x, 27) - y * math_exp(x * x));
    }
    return x;
  }
  // Winitzki's approximation, then Newton's method on the logarithm of erfc.
  T log_tail = math_log(tail), log_bell = log_tail + math_log(2 - tail);
  T middle = 4.3307 + log_bell / 2;
  T x = sqrt(sqrt(middle * middle - log_bell / 0.147) - middle);
  for (int i = 0; i < 3; ++i) {
    T scaled = erfcx_of_positive(x);
    x += HALF_ROOT_PI * scaled * (math_log(scaled) - x * x - log_tail);
  }
  return math_copysign(x, y);
#else
  T depth = -math_log(tail * (2 - tail));
  if (depth < 5) return y * fitted_erfinv_centre(depth - 2.5);
  T root = sqrt(depth);
  return math_copysign(root * fitted_erfinv_tail(1 / root - 0.25), y);
#endif
}

T op_ndtri(T p) { return inverse_erf(2 * p - 1, 2 * math_min(p, 1 - p)) / T_SQRT_HALF; }

#define op_erfc math_erfc
T op_erfinv(T x) { return inverse_erf(x, 1 - abs(x)); }

#endif
