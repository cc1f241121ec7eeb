// Orthogonal polynomials, by their three-term recurrences.

#include "glsl/trigonometry.glsl"

// The CPU casts the degree to an integer, and a negative one gives 0.
#define TRUNCATE_DEGREE(n)                \
  if (!(n > -1 && n < 9e18)) return T(0); \
  n = math_trunc(n)

// Returns the polynomial of degree n, from that of degree 1 and from `next`: that of degree k + 1
// in terms of `last` and `before`. An overflow soon turns into NaN, which ends the loop.
#define RETURN_BY_RECURRENCE(n, first, next)                           \
  if (n == 0) return T(1);                                             \
  T before = 1, last = first;                                          \
  for (int64_t step = 1; step < int64_t(n) && !isnan(last); ++step) {  \
    T k = T(step), value = next;                                       \
    before = last;                                                     \
    last = value;                                                      \
  }                                                                    \
  return last

T alternating(T x, T n) { return x < 0 && n != 2 * math_floor(n / 2) ? -1 : 1; }

// Of the first to fourth kind.
T chebyshev(int kind, T x, T n) {
  TRUNCATE_DEGREE(n);
  if (abs(x) == 1) {
    bool steep_end = kind == (x < 0 ? 3 : 4);
    return alternating(x, n) * (kind == 2 ? n + 1 : (steep_end ? 2 * n + 1 : T(1)));
  }
  if (abs(x) < 1 && n > 8) {
    T angle = math_acos(x);
    if (kind == 1) return math_cos(n * angle);
    if (kind == 2) return math_sin((n + 1) * angle) / math_sin(angle);
    if (kind == 3) return math_cos((n + 0.5) * angle) / math_cos(angle / 2);
    return math_sin((n + 0.5) * angle) / math_sin(angle / 2);
  }
  T first = kind == 1 ? x : 2 * x + (kind == 2 ? 0 : (kind == 3 ? -1 : 1));
  RETURN_BY_RECURRENCE(n, first, 2 * x * last - before);
}

// The physicists' with scale 2, the probabilists' with scale 1.
T hermite(T scale, T x, T n) {
  TRUNCATE_DEGREE(n);
  if (n > BY_WIDTH(128, 512)) return T_NAN;  // as on the CPU
  RETURN_BY_RECURRENCE(n, scale * x, scale * x * last - scale * k * before);
}

T op_laguerre(T x, T n) {
  TRUNCATE_DEGREE(n);
  if (x == 0) return 1;
  RETURN_BY_RECURRENCE(n, 1 - x, ((2 * k + (1 - x)) * last - k * before) / (k + 1));
}

T op_legendre(T x, T n) {
  TRUNCATE_DEGREE(n);
  if (abs(x) == 1) return alternating(x, n);
  RETURN_BY_RECURRENCE(n, x, ((2 * k + 1) * x * last - k * before) / (k + 1));
}

T op_chebyshev_t(T x, T n) { return chebyshev(1, x, n); }
T op_chebyshev_u(T x, T n) { return chebyshev(2, x, n); }
T op_chebyshev_v(T x, T n) { return chebyshev(3, x, n); }
T op_chebyshev_w(T x, T n) { return chebyshev(4, x, n); }
T op_shifted_chebyshev_t(T x, T n) { return op_chebyshev_t(2 * x - 1, n); }
T op_shifted_chebyshev_u(T x, T n) { return op_chebyshev_u(2 * x - 1, n); }
T op_shifted_chebyshev_v(T x, T n) { return op_chebyshev_v(2 * x - 1, n); }
T op_shifted_chebyshev_w(T x, T n) { return op_chebyshev_w(2 * x - 1, n); }
T op_hermite_h(T x, T n) { return hermite(2, x, n); }
T op_hermite_he(T x, T n) { return hermite(1, x, n); }
