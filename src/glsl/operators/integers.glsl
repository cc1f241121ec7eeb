// Operators on whole numbers and their bits.

bool op_signbit(T x) { return x < T(0); }
T op_bitwise_and(T x, T y) { return x & y; }
T op_bitwise_or(T x, T y) { return x | y; }
T op_bitwise_xor(T x, T y) { return x ^ y; }
T op_lshift(T x, T shift, T bits) { return shift < T(0) || shift >= bits ? T(0) : x << shift; }
T op_rshift(T x, T shift, T bits) {
  return shift < T(0) || shift >= bits ? -T(x < T(0)) : x >> shift;
}

#if T_BITS == 64
#define Magnitude uint64_t
#else
#define Magnitude uint
#endif

Magnitude op_gcd(T x, T y) {
  Magnitude kept = Magnitude(math_abs(x)), rest = Magnitude(math_abs(y));
  while (rest != 0) {
    Magnitude next = kept % rest;
    kept = rest;
    rest = next;
  }
  return kept;
}

T op_lcm(T x, T y) {
  Magnitude divisor = op_gcd(x, y);
  return divisor == 0 ? T(0) : math_abs(T(Magnitude(math_abs(x)) / divisor) * y);
}

#ifdef MAY_FAULT
// GLSL leaves negative operands undefined, so this divides magnitudes.
T op_div_trunc(T x, T y) {
  if (y == T(0)) {
    report_fault(0, 0);
    return T(0);
  }
  T size = T(Magnitude(math_abs(x)) / Magnitude(math_abs(y)));
  return (x < T(0)) != (y < T(0)) ? -size : size;
}

T op_floor_divide(T x, T y) {
  T whole = op_div_trunc(x, y);
  return whole - T(whole * y != x && (x < T(0)) != (y < T(0)));
}

T op_fmod(T x, T y) { return x - y * op_div_trunc(x, y); }
T op_remainder(T x, T y) { return x - y * op_floor_divide(x, y); }
#endif
