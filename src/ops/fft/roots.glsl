#include "glsl/trigonometry.glsl"

// exp(-2 pi i k / n) for k in [0, n]. Whole quarter turns come off in integers, so the error does
// not grow with k or n.
T unit_root(int64_t k, int64_t n) {
  uint quarters = uint(4 * Real(k) / Real(n) + 0.5);
  Real rest = Real(4 * k - int64_t(quarters) * n) / Real(n) * (T_PI / 2);
  return T(turned_sine(rest, quarters + 1), turned_sine(rest, quarters + 2));
}
