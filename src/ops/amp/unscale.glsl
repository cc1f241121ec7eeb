#include "glsl/math.glsl"

T unscale(T gradient, T factor) {
  if (!math_isfinite(gradient)) store_found_inf_at(0, 1);
  return gradient * factor;
}
