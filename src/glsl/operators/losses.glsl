// Losses that compare an input with a target, element by element.

#include "glsl/math.glsl"

T op_mse(T x, T target) { return (x - target) * (x - target); }
T op_mse_backward(T x, T target, T grad, T scale) { return scale * (x - target) * grad; }

// Quadratic up to `knee`, and then linear with the slope `knee`.
T op_huber(T x, T target, T knee) {
  T gap = abs(x - target);
  return gap < knee ? gap * gap / 2 : knee * (gap - knee / 2);
}
T op_huber_backward(T x, T target, T grad, T scale, T knee) {
  T gap = x - target;
  return scale * grad * (gap < -knee ? -knee : (gap > knee ? knee : gap));
}

// The same with the slope 1. The knee may be zero.
T op_smooth_l1(T x, T target, T knee) {
  T gap = abs(x - target);
  return gap < knee ? gap * gap / 2 / knee : gap - knee / 2;
}
T op_smooth_l1_backward(T x, T target, T grad, T scale, T knee) {
  T gap = x - target;
  return scale * grad * (gap <= -knee ? T(-1) : (gap >= knee ? T(1) : gap / knee));
}

#ifdef MAY_FAULT
#include "glsl/fault.glsl"

T op_binary_cross_entropy(T x, T target, T weight) {
  if (!(x >= 0 && x <= 1)) report_number(float(x));
  if (!(target >= 0 && target <= 1)) report_number(float(target));
  T loss = (target - 1) * math_max(math_log1p(-x), -100) - target * math_max(math_log(x), -100);
  return loss * weight;
}
#endif

// The CPU takes float32's 1e-12 in every dtype.
T op_binary_cross_entropy_backward(T x, T target, T weight, T grad, T divisor) {
  T slope = (x - target) / math_max((1 - x) * x, BY_WIDTH(1e-12, 9.999999960041972e-13lf));
  return grad * slope * weight / divisor;
}
