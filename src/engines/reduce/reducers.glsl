// Each reducer has a type Total, its NOTHING, total_of(element, position) and combine().

#if defined(REDUCE_SUM)
#define Total T
#define NOTHING T(0)
#define total_of(value, position) as_T(value)
Total combine(Total x, Total y) { return x + y; }

#elif defined(REDUCE_PRODUCT)
#define Total T
#define NOTHING as_T(1)
#define total_of(value, position) as_T(value)
Total combine(Total x, Total y) { return math_mul(x, y); }

#elif defined(REDUCE_XOR)
#define Total T
#define NOTHING T(0)
#define total_of(value, position) T(value)
Total combine(Total x, Total y) { return x ^ y; }

#elif defined(REDUCE_MAX)
#define Total Real
#define NOTHING T_LOWEST
#define total_of(value, position) Real(value)
Total combine(Total x, Total y) { return exact_max(x, y); }

#elif defined(REDUCE_MIN)
#define Total Real
#define NOTHING T_HIGHEST
#define total_of(value, position) Real(value)
Total combine(Total x, Total y) { return exact_min(x, y); }

#elif defined(REDUCE_ARGMAX) || defined(REDUCE_ARGMIN)
#define WRITES_POSITION
struct Total {
  T value;
  Index position;
};
#define NOTHING Total(T(0), Index(-1))
#define total_of(value, position) Total(T(value), position)

// NaN beats every number, and the first of equals wins, as on the CPU.
Total combine(Total x, Total y) {
  if (x.position < 0) return y;
  if (y.position < 0) return x;
#ifdef REDUCE_ARGMAX
  bool better = is_above(x.value, y.value), worse = is_above(y.value, x.value);
#else
  bool better = is_above(y.value, x.value), worse = is_above(x.value, y.value);
#endif
  bool tie = !better && !worse && math_isnan(x.value) == math_isnan(y.value);
  if (tie ? x.position < y.position : better || math_isnan(x.value)) return x;
  return y;
}

#elif defined(REDUCE_MOMENTS) || defined(REDUCE_SCALED_MOMENTS)
// m2 is the sum of squared deviations, merged without cancellation (Chan, Golub and LeVeque).
struct Moments {
  T mean;
  Real m2;
  Real weight;
};
#define NO_MOMENTS Moments(T(0), Real(0), Real(0))
Moments moments_of(T value) { return Moments(value, Real(0), Real(1)); }

Moments merge(Moments x, Moments y) {
  if (y.weight == 0) return x;
  Real weight = x.weight + y.weight;
  Real share = y.weight / weight;
  T delta = y.mean - x.mean;
  Real spread = real_part(math_mul(delta * (x.weight * share), math_conj(delta)));
  return Moments(x.mean + delta * share, x.m2 + y.m2 + spread, weight);
}

// An infinite element leaves its own deviation undefined.
Real m2_of(Moments x) { return math_isfinite(x.mean) ? x.m2 : T_NAN; }

#ifdef REDUCE_MOMENTS
#define Total Moments
#define NOTHING NO_MOMENTS
#define total_of(value, position) moments_of(as_T(value))
#define combine merge
T mean_of(Total total) { return total.mean; }
Real variance_of(Total total, Real freedom) { return m2_of(total) / freedom; }
Real deviation_of(Total total, Real freedom) { return math_sqrt(m2_of(total) / freedom); }
#else
// In units of 2^exponent, near the largest value, so that squares neither overflow nor vanish.
struct Total {
  Moments scaled;
  int exponent;
};
#define NOTHING Total(NO_MOMENTS, 1 - EXPONENT_BIAS)
#define total_of(value, position) in_own_units(as_T(value))

Total in_own_units(T value) {
  int exponent = normal_exponent(larger_part(value));
  return Total(moments_of(value * power_of_two(-exponent)), exponent);
}

Moments in_units(Total total, int exponent) {
  Real factor = power_of_two(total.exponent - exponent);
  return Moments(total.scaled.mean * factor, total.scaled.m2 * factor * factor, total.scaled.weight);
}

Total combine(Total x, Total y) {
  int exponent = max(x.exponent, y.exponent);
  return Total(merge(in_units(x, exponent), in_units(y, exponent)), exponent);
}

T mean_of(Total total) { return total.scaled.mean * power_of_two(total.exponent); }
Real variance_of(Total total, Real freedom) {
  return math_ldexp(m2_of(total.scaled) / freedom, 2 * total.exponent);
}
Real deviation_of(Total total, Real freedom) {
  return math_ldexp(math_sqrt(m2_of(total.scaled) / freedom), total.exponent);
}
#endif

#elif defined(REDUCE_SQUARES)
#include "glsl/squares.glsl"
#define Total Squares
#define NOTHING Squares(0)
#define total_of(value, position) squares_of(value)
Total combine(Total x, Total y) { return x + y; }

#elif defined(REDUCE_SUM_PAIR)
struct Total {
  T first;
  T second;
};
#define NOTHING Total(T(0), T(0))
Total combine(Total x, Total y) { return Total(x.first + y.first, x.second + y.second); }
#endif
