// Pointwise steps that check the indices that they pass on.

#include "glsl/fault.glsl"

// The offset stays -1 once any index is out of range.
T add_axis(T offset, T index, T size, T stride) {
  if (index < -size || index >= size) {
    report_fault(index, size);
    return -1;
  }
  return offset < 0 ? offset : offset + (index < 0 ? index + size : index) * stride;
}

T join_axes(T first, T second, T first_size, T first_stride, T second_size, T second_stride) {
  return add_axis(add_axis(0, first, first_size, first_stride), second, second_size, second_stride);
}

T checked_end(Index position, T end, T repeats, T last_position, T total) {
  if (end < 0 || repeats < 0 || (position == last_position && end != total)) {
    report_fault(repeats < 0 ? repeats : end, 0);
  }
  return end;
}
