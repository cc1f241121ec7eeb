// The windows of fractional max pooling, which a random sample shifts for each plane and axis.

#include "glsl/fault.glsl"

// Rounds after each step to the input's dtype, as the CPU does.
T fractional_start(int axis, Index o, T shift) {
  T step = axis == 0 ? args.depth_step : (axis == 1 ? args.height_step : args.width_step);
  return math_trunc(narrow(narrow(narrow(T(o)) + shift) * step)) - math_trunc(narrow(shift * step));
}

Span fractional_inputs(int axis, Index at[5]) {
  if (axis < 3 - AXES) return Span(0, 1, 1);
  Index o = at[2 + axis], first = input_size(axis) - args.extent[axis];
  if (o < args.pooled_size[axis] - 1) {
    // The samples list the width first in 2-D, and last in 3-D.
    T drawn = load_samples(at[0], at[1], AXES == 2 ? 2 - axis : axis);
    T start = fractional_start(axis, o, drawn);
    if (start >= 0 && start <= T(first)) {
      first = min(Index(start), first);
    } else {
      report_number(float(drawn));
    }
  }
  return Span(first, first + args.extent[axis], 1);
}
