// The gamma function's family. A recurrence moves the argument to where Stirling's series holds.

#include "glsl/operators/error_function.glsl"
#include "glsl/trigonometry.glsl"

#define STIRLING_FROM BY_WIDTH(6, 10)
#define STIRLING_TERMS BY_WIDTH(4, 8)

// The Bernoulli numbers B2, B4 and so on.
const T BERNOULLI[] = {T(1) / 6,  T(-1) / 30,     T(1) / 42, T(-1) / 30,
                       T(5) / 66, T(-691) / 2730, T(7) / 6,  T(-3617) / 510};

// The sine of pi x plus some quarter turns, exact at its zeros.
T sine_of_half_turns(T x, uint quarters) {
  T whole = math_round(2 * x);
  return turned_sine(T_PI * (x - whole / 2), uint(whole - 4 * math_floor(whole / 4)) + quarters);
}

// log gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, for a large x.
T stirling_rest(T x) {
  T sum = 0, inverse = 1 / x;
  [[unroll]] for (int k = STIRLING_TERMS; k >= 1; --k) {
    sum = fma(sum, inverse * inverse, BERNOULLI[k - 1] / (2 * k * (2 * k - 1)));
  }
  return sum * inverse;
}

T log_gamma_of_large(T x, T log_x) {
  const T CONSTANT = BY_WIDTH(0.418938533, 0.4189385332046727lf);  // (log(2 pi) - 1) / 2
  return (x - 0.5) * (log_x - 1) + (CONSTANT + stirling_rest(x));
}

#if T_BITS == 64
T log_gamma_of_positive(T x) {
  if (!(x < STIRLING_FROM)) return log_gamma_of_large(x, math_log(x));
  if (x < T_EPSILON) return -math_log(x);
  // As a difference from the nearer zero, 1 or 2, so that nothing cancels there.
  int zero = x < 1.5 ? 1 : 2;
  T step = x < 0.5 ? x : x - zero;
  T growth = 0;  // the product of all 1 + step / k, less 1
  for (int k = zero; k < STIRLING_FROM; ++k) growth += step / k * (1 + growth);
  const T FAR = STIRLING_FROM;
  T far_difference = (FAR - 0.5) * math_log1p(step / FAR) + step * (math_log(FAR + step) - 1) +
                     (stirling_rest(FAR + step) - stirling_rest(FAR));
  if (step == 0) return 0;
  return far_difference - math_log1p(growth) - (x < 0.5 ? math_log(x) : T(0));
}
#else
// The zeros at 1 and 2 are factors, so that nothing cancels there. Below 1, gamma(x + 1) serves.
T log_gamma_of_positive(T x) {
  T log_x = math_log(x), from_one = mix(x - 1, x, x < 1), from_two = x - mix(2.0, 1.0, x < 1);
  T small = from_one * from_two * fitted_log_gamma(from_two) - mix(0, log_x, x < 1);
  return mix(mix(log_gamma_of_large(x, log_x), small, x < 3), 0, x == 1);
}
#endif

T log_gamma(T x) {
  if (x == 0 || isinf(x)) return T_INFINITY;
  T mirrored = log_gamma_of_positive(abs(x));
  if (!(x < -T_EPSILON)) return mirrored;
  if (x == math_floor(x)) return T_INFINITY;
  return -math_log(abs(x * sine_of_half_turns(x, 0)) * (1 / T_PI)) - mirrored;
}

T digamma(T x) {
  if (x == 0) return math_copysign(T_INFINITY, -x);
  if (x < 0 && x == math_floor(x)) return T_NAN;
  T sum = 0;
  if (x < 0) {
    sum = -T_PI * sine_of_half_turns(x, 1) / sine_of_half_turns(x, 0);
    x = 1 - x;
  }
  for (; x < STIRLING_FROM; x += 1) sum -= 1 / x;
  T series = 0, inverse = 1 / x;
  [[unroll]] for (int k = STIRLING_TERMS; k >= 1; --k) {
    series = (series + BERNOULLI[k - 1] / (2 * k)) * (inverse * inverse);
  }
  return sum + math_log(x) - 0.5 * inverse - series;
}

// Hurwitz's function by Euler and Maclaurin's formula.
T zeta_of_positive(T power, T q) {
  T sum = 0;
  for (int k = 0; k < STIRLING_FROM + 2; ++k, q += 1) sum += math_pow(q, -power);
  T series = 0;
  [[unroll]] for (int k = STIRLING_TERMS; k >= 1; --k) {
    T next_factor = (power + 2 * k - 1) / q * (power + 2 * k) / q / ((2 * k + 1) * (2 * k + 2));
    series = BERNOULLI[k - 1] + series * next_factor;
  }
  T integral = math_pow(q, 1 - power);
  if (integral == 0) return sum;
  return sum + integral * (1 / (power - 1) + (1 + series * power / q) / (2 * q));
}

T zeta(T power, T q) {
  if (power <= 1) return power == 1 ? T_INFINITY : T_NAN;
  if (q == T_INFINITY || (power == T_INFINITY && q > 1)) return T_NAN;  // as on the CPU
  if (!(q <= 0)) return zeta_of_positive(power, q);
  if (q == math_floor(q)) return T_INFINITY;
  if (power != math_floor(power)) return T_NAN;
  // The terms below zero, mirrored, so that their number costs nothing.
  T below = zeta_of_positive(power, math_ceil(q) - q) - zeta_of_positive(power, 1 - q);
  return zeta_of_positive(power, q - math_floor(q)) + math_pow(-1, power) * below;
}

T trigamma(T x) {
  T q = x < 0.5 ? 1 - x : x, sum = 0, series = 0;
  [[unroll]] for (int k = 0; k < STIRLING_FROM; ++k, q += 1) sum += 1 / (q * q);
  T inverse = 1 / q;
  [[unroll]] for (int k = STIRLING_TERMS; k >= 1; --k) {
    series = (series + BERNOULLI[k - 1]) * (inverse * inverse);
  }
  T mirrored = sum + inverse * (1 + 0.5 * inverse + series);
  if (!(x < 0.5)) return mirrored;
  T sine = math_sin(T_PI * x);  // rounded as on the CPU, whose poles are finite
  return T_PI * T_PI / (sine * sine) - mirrored;
}

// m - log(1 + m), without cancellation near 0.
T log1p_shortfall(T m) {
  if (abs(m) > 0.5) return m - math_log1p(m);
  T s = m / (2 + m), sum = 0;
  for (int n = BY_WIDTH(17, 35); n >= 3; n -= 2) sum = sum * s * s + T(2) / n;
  return s * (m - s * s * sum);
}

// x^a e^-x / gamma(a + 1)
T poisson_weight(T a, T x) {
  if (a < STIRLING_FROM) return math_exp(a * math_log(x) - x - log_gamma_of_positive(a + 1));
  T shortfall = x < a / 2 ? x / a - 1 - math_log(x / a) : log1p_shortfall((x - a) / a);
  return math_exp(-a * shortfall - stirling_rest(a)) / (sqrt(2 * T_PI) * sqrt(a));
}

// Temme's uniform expansion, for where the series below would need thousands of terms.
T incomplete_gamma_near_mean(T a, T x, bool upper) {
  T shortfall = log1p_shortfall((x - a) / a);
  T eta = math_copysign(sqrt(2 * shortfall), x - a);
  T first = T(-1) / 3 +
            eta * (T(1) / 12 + eta * (T(-2) / 135 + eta * (T(1) / 864 + eta * (T(1) / 2835))));
  T second = T(-1) / 540 + eta * (T(-1) / 288 + eta * (T(1) / 378));
  T rest = math_exp(-a * shortfall) / (sqrt(2 * T_PI) * sqrt(a)) * (first + second / a);
  T side = upper ? 1 : -1;
  return math_erfc(side * eta * sqrt(a / 2)) / 2 + side * rest;
}

// The share above x where it is too small to be found as the rest of the share below.
T upper_gamma_of_small(T a, T x) {
  // Taylor's series of log gamma(1 + a), whose coefficients are zeta(k) / k.
  T series = T_PI * T_PI * T_PI * T_PI / 360 - a * BY_WIDTH(0.207385551, 0.207385551028674lf);
  series = T_PI * T_PI / 12 - a * (BY_WIDTH(0.400685634, 0.4006856343865314lf) - a * series);
  T log_lead = a * (math_log(x) + T_EULER_GAMMA - a * series);
  T term = 1, sum = 0;
  for (int n = 1; n <= BY_WIDTH(11, 19); ++n) {
    term *= -x / n;
    sum += term / (a + n);
  }
  return -math_expm1(log_lead) - math_exp(log_lead) * a * sum;
}

// The share of the gamma integral below x, or above it.
T incomplete_gamma(T a, T x, bool upper) {
  if (a < 0 || x < 0 || (a == 0 && !(x > 0)) || (isinf(a) && isinf(x))) return T_NAN;
  if (a == 0 || isinf(x)) return T(!upper);
  if (x == 0 || isinf(a)) return T(upper);
  if (a > BY_WIDTH(500, 1e5) && abs(x - a) < 0.3 * a) return incomplete_gamma_near_mean(a, x, upper);
  bool sums_upper = x > a + 1;
  if (upper && !sums_upper && a < BY_WIDTH(0.05, 0.002)) return upper_gamma_of_small(a, x);

  T weight = poisson_weight(a, x), term = 1, sum = 1;
  if (sums_upper) {  // Legendre's continued fraction, as the series of its convergents' differences
    T previous = x + 1 - a, ratio = 0;
    for (T n = 1; abs(term) > T_EPSILON / 4 * sum; n += 1) {
      T factor = n * ((a - n) / previous) / (previous + 2) * (1 + ratio);
      ratio = -factor / (1 + factor);
      term *= ratio;
      sum += term;
      previous += 2;
    }
    sum *= a / (x + 1 - a);
  } else {
    for (T n = 1; term > T_EPSILON / 4 * sum; n += 1) {
      term *= x / (a + n);
      sum += term;
    }
  }
  return sums_upper == upper ? weight * sum : 1 - weight * sum;
}

#define op_lgamma log_gamma
#define op_digamma digamma
#define op_trigamma trigamma
#define op_zeta zeta
T op_polygamma(T x, T factor, T power) { return factor * zeta(power, x); }
T op_igamma(T shape, T x) { return incomplete_gamma(shape, x, false); }
T op_igammac(T shape, T x) { return incomplete_gamma(shape, x, true); }
