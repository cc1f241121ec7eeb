#include "glsl/math.glsl"

T highest_if_negative(T x) { return x < 0 ? T_HIGHEST : x; }
