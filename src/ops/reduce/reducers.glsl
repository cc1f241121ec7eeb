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
Total combine(Total x, Total y) { return math_max(x, y); }

#elif defined(REDUCE_MIN)
#define Total Real
#define NOTHING T_HIGHEST
#define total_of(value, position) Real(value)
Total combine(Total x, Total y) { return math_min(x, y); }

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
  bool better = x.value > y.value;
#else
  bool better = x.value < y.value;
#endif
  bool tie = x.value == y.value || (math_isnan(x.value) && math_isnan(y.value));
  if (tie ? x.position < y.position : better || math_isnan(x.value)) return x;
  return y;
}

#elif defined(REDUCE_MOMENTS)
// m2 is the sum of squared deviations, merged without cancellation (Chan, Golub and LeVeque).
struct Total {
  T mean;
  Real m2;
  Real weight;
};
#define NOTHING Total(T(0), Real(0), Real(0))
#define total_of(value, position) Total(as_T(value), Real(0), Real(1))

Total combine(Total x, Total y) {
  if (y.weight == 0) return x;
  Real weight = x.weight + y.weight;
  Real share = y.weight / weight;
  T delta = y.mean - x.mean;
  Real spread = real_part(math_mul(delta * x.weight, math_conj(delta))) * share;
  return Total(x.mean + delta * share, x.m2 + y.m2 + spread, weight);
}

#elif defined(REDUCE_SUM_PAIR)
struct Total {
  T first;
  T second;
};
#define NOTHING Total(T(0), T(0))
#define total_of(pair, position) pair
Total combine(Total x, Total y) { return Total(x.first + y.first, x.second + y.second); }
#endif
