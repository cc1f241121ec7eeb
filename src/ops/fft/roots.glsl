#include "glsl/trigonometry.glsl"

T times_minus_i(T z) { return T(z.y, -z.x); }

// exp(-2 pi i k / n) for k in [0, n]. Whole quarter turns come off in integers, so the error does
// not grow with k or n.
T unit_root(Index k, Index n) {
  Real step = 1 / Real(n);
  uint quarters = uint(4 * step * Real(k) + 0.5);
  // The products may wrap around, but their difference is small.
  Real angle = Real(4 * k - Index(quarters) * n) * (step * (T_PI / 2));
  T root = T(turned_sine(angle, 1), -turned_sine(angle, 0));
  root = (quarters & 1) == 0 ? root : times_minus_i(root);
  return (quarters & 2) == 0 ? root : -root;
}
