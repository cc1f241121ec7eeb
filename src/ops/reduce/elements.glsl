// What an element adds to a reduction, where no operator says it.

#include "glsl/operators.glsl"

T zero_if_nan(T x) { return math_isnan(x) ? T(0) : x; }

#ifdef HAS_order
Real power_of_size(T x) { return math_pow(math_abs(x), real_part(args.order)); }
#endif
