// How a scattered value joins the one that is there.

#if NEEDS_MATH
#include "glsl/math.glsl"
#endif

T combine(T a, T b) { return COMBINE; }

T value_at(Index offset) {
#ifdef HAS_alpha
  return math_mul(args.alpha, as_T(load_values_at(offset)));
#else
  return as_T(load_values_at(offset));
#endif
}
