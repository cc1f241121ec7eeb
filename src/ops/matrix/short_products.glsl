T outer(T addend, T x, T y, T alpha) { return math_mul(math_mul(alpha, x), y); }
T add_outer(T addend, T x, T y, T alpha, T beta) {
  return math_mul(beta, addend) + outer(addend, x, y, alpha);
}

T cross_product(T u0, T u1, T u2, T v0, T v1, T v2, out T second, out T third) {
  second = math_mul(u2, v0) - math_mul(u0, v2);
  third = math_mul(u0, v1) - math_mul(u1, v0);
  return math_mul(u1, v2) - math_mul(u2, v1);
}
