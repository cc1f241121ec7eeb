// How a scattered value joins the one that is there.

#if NEEDS_MATH
#include "glsl/math.glsl"
#endif

T combine(T a, T b) { return COMBINE; }

#ifdef HAS_alpha
#define scaled_by_alpha(value) math_mul(args.alpha, value)
#else
#define scaled_by_alpha(value) value
#endif

T value_at(Index offset) { return scaled_by_alpha(as_T(load_values_at(offset))); }
