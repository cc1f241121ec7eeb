#include "glsl/fault.glsl"
#include "glsl/math.glsl"

// Reports the number unless it is valid.
bool check(bool valid, T number) {
  if (!valid) report_number(float(number));
  return valid;
}

T checked_weight(T weight) {
  return check(weight >= 0 && weight < T_INFINITY, weight) ? weight : T(0);
}
