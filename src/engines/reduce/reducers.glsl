// Each reducer has a type Total, its NOTHING, total_of(element, position) and combine().
// A struct has a shuffle_xor() too.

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

#elif (defined(REDUCE_MAX) || defined(REDUCE_MIN)) && T_IS_INTEGER
#define Total T
#define total_of(value, position) T(value)
#ifdef REDUCE_MAX
#define NOTHING T_LOWEST
#define combine max
#else
#define NOTHING T_HIGHEST
#define combine min
#endif

#elif defined(REDUCE_MAX) || defined(REDUCE_MIN)
// Integers that grow towards the extreme, and then NaN. Comparing them keeps subnormals.
#define Total Bits
#define NOTHING key_of(SENSE * T_LOWEST)
#define total_of(value, position) key_of(Real(value))
#define combine max
#ifdef REDUCE_MAX
#define SENSE 1
#else
#define SENSE -1
#endif
const Bits SIGN = ~(~Bits(0) >> 1), REVERSAL = SENSE > 0 ? Bits(0) : SIGN;

Total key_of(Real x) {
  Bits bits = bits_of(x) ^ REVERSAL;
  return math_isnan(x) ? ~Bits(0) : bits ^ (bits >= SIGN ? ~Bits(0) : SIGN);
}
#define finished(key) from_bits(key ^ (key >= SIGN ? SIGN : ~Bits(0)) ^ REVERSAL)

#elif defined(REDUCE_ARGMAX) || defined(REDUCE_ARGMIN)
#define WRITES_POSITION
#if T_IS_INTEGER
#define Rank T
#define LOWEST_RANK T_LOWEST
#else
#define Rank Bits
#define LOWEST_RANK Bits(0)
#endif
struct Total {
  Rank rank;
  T value;
  Index position;
};
#define NOTHING Total(LOWEST_RANK, T(0), ~(Index(1) << (LARGE_INDEX != 0 ? 63 : 31)))
#define total_of(value, position) ranked(T(value), position)

// NaN beats every number, and the first of equals wins, as on the CPU.
Total ranked(T value, Index position) {
#ifdef REDUCE_ARGMAX
  Rank rank = rank_of(value);
#else
  Rank rank = ~rank_of(value);
#endif
  return Total(math_isnan(value) ? ~LOWEST_RANK : rank, value, position);
}

Total combine(Total x, Total y) {
  bool first = x.rank > y.rank || (x.rank == y.rank && x.position < y.position);
  return Total(first ? x.rank : y.rank, first ? x.value : y.value, first ? x.position : y.position);
}

#ifdef SUBGROUP_SIZE
Total shuffle_xor(Total x, uint mask) {
  return Total(shuffle_xor(x.rank, mask), shuffle_xor(x.value, mask), shuffle_xor(x.position, mask));
}
#endif

#elif defined(REDUCE_MOMENTS) || defined(REDUCE_SCALED_MOMENTS)
#include "engines/reduce/moments.glsl"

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
// The elements of a batch get one unit between them, so that merging them rescales nothing.
#define total_of(value, position) Total(moments_of(as_T(value)), 0)
#define SHARES_UNITS

Real size_of(Total element) { return larger_part(element.scaled.mean); }

Total in_units_of(Total element, Real largest) {
  int exponent = normal_exponent(largest);
  return Total(moments_of(element.scaled.mean * power_of_two(-exponent)), exponent);
}

Moments in_units(Total total, int exponent) {
  Real factor = power_of_two(total.exponent - exponent);
  return Moments(total.scaled.mean * factor, total.scaled.m2 * factor * factor, total.scaled.weight);
}

Total combine(Total x, Total y) {
  int exponent = max(x.exponent, y.exponent);
  return Total(merge(in_units(x, exponent), in_units(y, exponent)), exponent);
}

#ifdef SUBGROUP_SIZE
Total shuffle_xor(Total x, uint mask) {
  return Total(shuffle_xor(x.scaled, mask), shuffle_xor(x.exponent, mask));
}
#endif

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
#ifdef SUBGROUP_SIZE
Total shuffle_xor(Total x, uint mask) {
  return Total(shuffle_xor(x.first, mask), shuffle_xor(x.second, mask));
}
#endif
#endif
