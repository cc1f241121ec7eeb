// Complex dtypes, and the arithmetic that lets one kernel serve real and complex T alike.
// A complex number is a vector (real, imaginary): + - == and products with a Real work as they are,
// and T(0) is zero, but T(1) is not one. as_T(x) converts any number.

#if USES_COMPLEX

#define DECLARE_COMPLEX_DTYPE(X, bytes, Stored, Value)                                             \
  DECLARE_REFERENCE(One_##X, Stored, bytes)                                                        \
  Value load_##X(uint64_t address, Index i) { return Value(ELEMENT(One_##X, address, i, bytes)); } \
  void store_##X(uint64_t address, Index i, Value value) {                                         \
    ELEMENT(One_##X, address, i, bytes) = Stored(value);                                           \
  }

#if USES_FLOAT64
#define FOR_NUMBERS(F) F(bool) F(int) F(uint) F(int64_t) F(uint64_t) F(float) F(double)
#define FOR_COMPLEX(F) F(vec2) F(dvec2)
#else
#define FOR_NUMBERS(F) F(bool) F(int) F(uint) F(int64_t) F(uint64_t) F(float)
#define FOR_COMPLEX(F) F(vec2)
#endif

#define DECLARE_FOR_NUMBER(Number)                          \
  bool is_nonzero(Number v) { return bool(v); }             \
  vec2 cast_c64(Number v) { return vec2(float(v), 0); }
#define DECLARE_FOR_COMPLEX(Complex)                        \
  bool is_nonzero(Complex v) { return v.x != 0 || v.y != 0; } \
  vec2 cast_c64(Complex v) { return vec2(v); }              \
  Complex math_conj(Complex v) { return Complex(v.x, -v.y); }
FOR_NUMBERS(DECLARE_FOR_NUMBER)
FOR_COMPLEX(DECLARE_FOR_COMPLEX)

DECLARE_COMPLEX_DTYPE(c64, 8, vec2, vec2)
#define narrow_c64 cast_c64

#if USES_FLOAT16
vec2 load_c32(uint64_t address, Index i) {
  return vec2(load_f16(address, 2 * i), load_f16(address, 2 * i + 1));
}
void store_c32(uint64_t address, Index i, vec2 value) {
  store_f16(address, 2 * i, value.x);
  store_f16(address, 2 * i + 1, value.y);
}
#define cast_c32 cast_c64
#define narrow_c32(v) vec2(narrow_f16(cast_c64(v).x), narrow_f16(cast_c64(v).y))
#endif

#if USES_FLOAT64
DECLARE_COMPLEX_DTYPE(c128, 16, dvec2, dvec2)
#define WIDEN_NUMBER(Number) dvec2 cast_c128(Number v) { return dvec2(cast_f64(v), 0); }
#define WIDEN_COMPLEX(Complex) dvec2 cast_c128(Complex v) { return dvec2(cast_f64(v.x), cast_f64(v.y)); }
FOR_NUMBERS(WIDEN_NUMBER)
FOR_COMPLEX(WIDEN_COMPLEX)
#define narrow_c128 cast_c128
#endif

#else
#define is_nonzero(v) bool(v)
#endif

#if !T_IS_INTEGER

// 1, 2^30 or 2^-30, whichever moves a number of this size away from the ends of the range.
Real range_scale(Real size) {
  return size > 1e30 ? Real(1) / (1 << 30) : Real(size < 1e-30 ? 1 << 30 : 1);
}

// A GPU may multiply by the reciprocal, and that of a huge divisor underflows.
Real real_div(Real a, Real b) {
  Real scale = abs(b) > 1e30 ? 0.25 : 1;
  return (a * scale) / (b * scale);
}

#endif

#if T_IS_COMPLEX

Real real_part(T z) { return z.x; }
Real imaginary_part(T z) { return z.y; }
Real squared_abs(T z) { return z.x * z.x + z.y * z.y; }
T math_mul(T a, T b) { return T(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
Real larger_part(T z) { return max(abs(z.x), abs(z.y)); }

// Smith's method, which does not overflow on the way.
T math_div(T a, T b) {
  Real scale = range_scale(larger_part(b));
  b *= scale;
  if (b.x == 0 && b.y == 0) return a / abs(b);
  if (abs(b.x) >= abs(b.y)) {
    Real ratio = b.y / b.x;
    return T(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio) * scale;
  }
  Real ratio = b.x / b.y;
  return T(a.x * ratio + a.y, a.y * ratio - a.x) / (b.y + b.x * ratio) * scale;
}

#else

Real real_part(T x) { return x; }
Real imaginary_part(T x) { return T(0); }
Real squared_abs(T x) { return x * x; }
T math_conj(T x) { return x; }
T math_mul(T a, T b) { return a * b; }

#if T_IS_FLOATING
Real larger_part(T x) { return abs(x); }
T math_div(T a, T b) { return real_div(a, b); }
#endif

#endif
