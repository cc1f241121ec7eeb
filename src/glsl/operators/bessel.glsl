// Bessel's functions of order 0 and 1, and Airy's: power series up to 2, and K's relatives beyond.

#include "glsl/trigonometry.glsl"

#define Pair BY_WIDTH(vec2, dvec2)

Pair complex_product(Pair a, Pair b) { return Pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// Half of a tiny x could be flushed to zero.
T log_of_half(T x) { return math_log(x) - T_LN2; }

// The terms that a series needs up to |x| = 2, and up to where I's asymptotic one takes over.
#define FEW_TERMS BY_WIDTH(7, 13)
#define MANY_TERMS BY_WIDTH(17, 42)

// The series of I (sign 1) or J (sign -1), and in `weighted` that of the matching K or Y.
T bessel_series(int order, T x, T sign, int terms, out T weighted) {
  T term = order == 0 ? T(1) : x / 2, weight = order - 2 * T_EULER_GAMMA, sum = term;
  weighted = weight * term;
  [[unroll]] for (int k = 1; k <= terms; ++k) {
    term *= x * x * (sign / (4 * k * (k + order)));
    weight += T(1) / k + T(1) / (k + order);
    sum += term;
    weighted += weight * term;
  }
  return order == 1 && x == 0 ? x : sum;  // the sum loses the sign of a zero
}

// k_factor() is K(z) e^z sqrt(2 z / pi) at z = x, and hankel_factor() at z = -ix, for an x of 2 or
// more and an order of 0, 1 or 1/3.
#if T_BITS == 64
Pair complex_inverse(Pair z) { return Pair(z.x, -z.y) / dot(z, z); }

// By Miller's backward recurrence as in Temme (1975).
Pair bessel_k_factor(T order, Pair z) {
  T size = abs(z.x) + abs(z.y);
  if (!(size < 1e17)) return Pair(1, 0);
  Pair ratio = Pair(0), sum = Pair(1, 0);
  for (int n = 14 + int(380 / size); n >= 1; --n) {
    T above = (n + 0.5) * (n + 0.5) - order * order, below = (n - 0.5) * (n - 0.5) - order * order;
    ratio = complex_inverse(2 * (z + Pair(n, 0)) - above * ratio);
    sum = Pair(1, 0) + below / n * complex_product(ratio, sum);
  }
  return complex_inverse(sum);
}

T k_factor(T order, T x) { return bessel_k_factor(order, Pair(x, 0)).x; }
Pair hankel_factor(T order, T x) { return bessel_k_factor(order, Pair(0, -x)); }
#else
#include "glsl/fitted/bessel.glsl"

T of_order(T order, vec3 fits) { return order == 0 ? fits.x : (order == 1 ? fits.y : fits.z); }

T k_factor(T order, T x) { return of_order(order, fitted_k(2 / x - 0.5)); }
Pair hankel_factor(T order, T x) {
  T t = 2 / x - 0.5;
  return Pair(of_order(order, fitted_hankel_real(t)), of_order(order, fitted_hankel_imaginary(t)));
}
#endif

// Hankel's function J + iY, times sqrt(pi x) and turned forward by `order` quarter turns.
Pair turned_hankel(T order, T x) {
  uint quarters;
  T rest = reduce_angle(x, quarters);
  T cosine = turned_sine(rest, quarters + 1), sine = turned_sine(rest, quarters);
  return complex_product(Pair(cosine + sine, sine - cosine), hankel_factor(order, x));
}

Pair hankel(int order, T x) {
  Pair turned = turned_hankel(order, x) * T_INVERSE_SQRT_PI / math_sqrt(x);
  return order == 0 ? turned : Pair(turned.y, -turned.x);
}

T bessel_j(int order, T x) {
  T unused;
  if (abs(x) <= 2) return bessel_series(order, x, -1, FEW_TERMS, unused);
  return hankel(order, abs(x)).x * (order == 1 && x < 0 ? -1 : 1);
}

T bessel_y(int order, T x) {
  if (x <= 0) return x == 0 ? -T_INFINITY : T_NAN;
  if (x > 2) return hankel(order, x).y;
  T weighted, j = bessel_series(order, x, -1, FEW_TERMS, weighted);
  return (2 * log_of_half(x) * j - weighted - 2 * order / x) / T_PI;
}

// I(x) e^-|x|
T scaled_bessel_i(int order, T x) {
  T size = abs(x), unused;
  if (!(size > BY_WIDTH(10, 22))) {
    return bessel_series(order, x, 1, MANY_TERMS, unused) * math_exp(-size);
  }
  T sum = 1;  // of the asymptotic series
  [[unroll]] for (int k = BY_WIDTH(10, 24); k >= 1; --k) {
    sum = 1 + sum * (T((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k)) * (1 / size);
  }
  sum *= T_INVERSE_SQRT_PI * T_SQRT_HALF / math_sqrt(size);
  return order == 1 && x < 0 ? -sum : sum;
}

T bessel_i(int order, T x) {
  T unused;
  if (abs(x) <= 10) return bessel_series(order, x, 1, MANY_TERMS, unused);
  return scaled_bessel_i(order, x) * math_exp(abs(x));
}

// K(x) e^x
T scaled_bessel_k(int order, T x) {
  if (x <= 0) return x == 0 ? T_INFINITY : T_NAN;
  if (x > 2) return k_factor(order, x) * sqrt(T_PI / 2) / math_sqrt(x);
  T weighted, i = bessel_series(order, x, 1, FEW_TERMS, weighted);
  T common_part = weighted / 2 - log_of_half(x) * i;
  return (order == 0 ? common_part : 1 / x - common_part) * math_exp(x);
}

T op_spherical_bessel_j0(T x) { return x == 0 ? T(1) : (isinf(x) ? T(0) : math_sin(x) / x); }

T op_airy_ai(T x) {
  if (!math_isfinite(x)) return T_NAN;
  if (abs(x) < 2.1) {
    T even = BY_WIDTH(0.355028054, 0.3550280538878172lf);     // Ai(0)
    T odd = BY_WIDTH(-0.258819404, -0.2588194037928068lf) * x;  // Ai'(0) x
    T sum = even + odd;
    [[unroll]] for (int k = 3; k <= BY_WIDTH(24, 42); k += 3) {
      even *= x * x * x * (T(1) / (k * (k - 1)));
      odd *= x * x * x * (T(1) / (k * (k + 1)));
      sum += even + odd;
    }
    return sum;
  }
  T root = sqrt(abs(x)), argument = 2 * abs(x) * root / 3, scale = T_INVERSE_SQRT_PI / sqrt(root);
  if (x < 0) return scale * T_SQRT_HALF * turned_hankel(T(1) / 3, argument).x;
  return scale / 2 * math_exp(-argument) * k_factor(T(1) / 3, argument);
}

T op_kaiser_window(T position, T middle, T beta) {
  T place = position / middle - 1;
  return bessel_i(0, beta * math_sqrt(abs(1 - place * place))) / bessel_i(0, beta);
}

T op_i0(T x) { return bessel_i(0, x); }
T op_i1(T x) { return bessel_i(1, x); }
T op_i0e(T x) { return scaled_bessel_i(0, x); }
T op_i1e(T x) { return scaled_bessel_i(1, x); }
T op_scaled_modified_bessel_k0(T x) { return scaled_bessel_k(0, x); }
T op_scaled_modified_bessel_k1(T x) { return scaled_bessel_k(1, x); }
T op_modified_bessel_k0(T x) { return scaled_bessel_k(0, x) * math_exp(-x); }
T op_modified_bessel_k1(T x) { return scaled_bessel_k(1, x) * math_exp(-x); }
T op_bessel_j0(T x) { return bessel_j(0, x); }
T op_bessel_j1(T x) { return bessel_j(1, x); }
T op_bessel_y0(T x) { return bessel_y(0, x); }
T op_bessel_y1(T x) { return bessel_y(1, x); }
