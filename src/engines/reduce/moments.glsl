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

#ifdef SUBGROUP_SIZE
Moments shuffle_xor(Moments x, uint mask) {
  return Moments(shuffle_xor(x.mean, mask), shuffle_xor(x.m2, mask), shuffle_xor(x.weight, mask));
}
#endif

// An infinite element leaves its own deviation undefined.
Real m2_of(Moments x) { return math_isfinite(x.mean) ? x.m2 : T_NAN; }
