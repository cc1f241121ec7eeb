// Each kind of scan has a type Total, total_of(value, position), value_of() and combine(), to which
// NOTHING makes no difference at all. extend() may be a cheaper combine(), for a few in a row.
// IS_EXACT says that the grouping makes no difference.

#include "glsl/math.glsl"

#if T_IS_INTEGER
#define sealed_sum(x) (x)
#else
#include "glsl/complex_math.glsl"

// These return their argument in a way that compilers cannot see through, so that none
// reassociates what is around it. A factor joins the next addition, and so costs nothing.
T sealed_sum(T x) { return x * args.one; }
Real sealed(Real x) { return from_bits(bits_of(x) ^ Bits(args.zero)); }
#if T_IS_COMPLEX
T sealed(T z) { return T(sealed(z.x), sealed(z.y)); }
#endif
#endif

#if T_IS_INTEGER || defined(SCAN_MAX) || defined(SCAN_MIN)
#define IS_EXACT true
#else
#define IS_EXACT false
#endif

#if defined(SCAN_SUM)
#define Total T
#define NOTHING T(0)
#define total_of(value, position) value
#define value_of(total) total
Total combine(Total a, Total b) { return sealed_sum(a + b); }

#elif defined(SCAN_WIDE_SUM)
// The same sum twice, so that one which overflows on the way can come back.
struct Total {
  T value;
  T shrunk;
};
#define NOTHING Total(T(0), T(0))
#define SHRINKAGE 40
#define total_of(value, position) Total(value, value * power_of_two(-SHRINKAGE))
T value_of(Total total) {
  return math_isfinite(total.value) ? total.value : total.shrunk * power_of_two(SHRINKAGE);
}
Total combine(Total a, Total b) {
  return Total(sealed_sum(a.value + b.value), sealed_sum(a.shrunk + b.shrunk));
}

#elif defined(SCAN_PRODUCT) && T_IS_INTEGER
#define Total T
#define NOTHING T(1)
#define total_of(value, position) value
#define value_of(total) total
Total combine(Total a, Total b) { return a * b; }

#elif defined(SCAN_PRODUCT)
// The exponent is kept apart, since a chunk's product may be out of range where the whole is not.
struct Total {
  T mantissa;
  int exponent;
};
#define NOTHING Total(as_T(1), 0)
#define total_of(value, position) normalized(value, 0)
Total normalized(T value, int exponent) {
  const int LIMIT = 1 << 27;
  int shift = normal_exponent(larger_part(value));
  return Total(sealed(value * power_of_two(-shift)), clamp(exponent + shift, -LIMIT, LIMIT));
}
T value_of(Total total) {
  const int LIMIT = 2 * (EXPONENT_BIAS - 1);
  int exponent = clamp(total.exponent, -LIMIT, LIMIT), first = exponent >> 1;
  return sealed(total.mantissa * power_of_two(first)) * power_of_two(exponent - first);
}
Total combine(Total a, Total b) {
  return normalized(math_mul(a.mantissa, b.mantissa), a.exponent + b.exponent);
}
#define extend product_unnormalized
Total product_unnormalized(Total a, Total b) {
  return Total(sealed(math_mul(a.mantissa, b.mantissa)), a.exponent + b.exponent);
}

#elif defined(SCAN_MAX) || defined(SCAN_MIN)
struct Total {
  T value;
  int64_t position;
};
#define total_of(value, position) Total(value, position)
#define value_of(total) total.value
// The last of equals wins, and NaN beats every number.
#ifdef SCAN_MAX
#define NOTHING Total(T_LOWEST, 0)
#define beats(a, b) is_above(a, b)
#else
#define NOTHING Total(T_HIGHEST, 0)
#define beats(a, b) is_above(b, a)
#endif
Total combine(Total a, Total b) {
  return beats(a.value, b.value) || (math_isnan(a.value) && !math_isnan(b.value)) ? a : b;
}

#elif defined(SCAN_LOGSUMEXP)
// What the other elements add to the largest is kept apart, so that a large one rounds it once.
struct Total {
  T value;
  T excess;
};
#define NOTHING Total(as_T(-T_INFINITY), T(0))
#define total_of(value, position) Total(value, T(0))

#if T_IS_COMPLEX  // The excess is a logarithm, so that the angle makes the same turns as the CPU's.
T value_of(Total total) { return total.value + total.excess; }
Total add_finite(Total a, Total b) {
  T lead = (a.value - b.value) + (a.excess - b.excess);
  Total larger = lead.x < 0 ? b : a;
  larger.excess += math_log1p(math_exp(lead.x < 0 ? lead : -lead));
  return larger;
}
#else  // The excess is a share of e^value.
T value_of(Total total) { return total.value + math_log1p(total.excess); }
Total add_finite(Total a, Total b) {
  Total larger = a.value < b.value ? b : a, smaller = a.value < b.value ? a : b;
  T share = sealed((1 + smaller.excess) * math_exp(smaller.value - larger.value));
  return Total(larger.value, sealed(larger.excess + share));
}
#endif

Total combine(Total a, Total b) {
  if (math_isnan(a.value) || math_isnan(b.value)) return Total(T(T_NAN), T(0));
  if (real_part(b.value) == -T_INFINITY) return a;
  if (real_part(a.value) == -T_INFINITY) return b;
  if (real_part(a.value) == T_INFINITY && real_part(b.value) == T_INFINITY) {
    return Total(math_log(math_exp(a.value) + math_exp(b.value)), T(0));
  }
  return add_finite(a, b);
}
#endif

#ifndef extend
#define extend combine
#endif
