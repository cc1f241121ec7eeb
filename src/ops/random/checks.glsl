#include "glsl/fault.glsl"
#include "glsl/math.glsl"

// Reports the number unless it is valid.
bool check(bool valid, T number) {
  if (!valid) report_number(float(number));
  return valid;
}
