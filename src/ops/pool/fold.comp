// Adds up overlapping windows. The result is [batch, channel, height, width], and the windows are
// [batch, channel, tap row, tap column, window row, window column].

#include "glsl/element.glsl"

// The window that has this tap on a position, or -1.
Index window_over(int axis, Index position, Index tap) {
  Index start = position + args.padding[axis] - tap * args.dilation[axis];
  if (start < 0) return -1;
  bool on_stride = peel(start, args.stride[axis]) == 0;
  return on_stride && start < windows_size(4 + axis) ? start : Index(-1);
}

// Without dilation only every stride-th tap can lie on a position.
Index tap_step(int axis) { return args.dilation[axis] == 1 ? args.stride[axis].value : 1; }

Index first_tap(int axis, Index position) {
  Index padded = position + args.padding[axis];
  return args.dilation[axis] == 1 ? peel(padded, args.stride[axis]) : 0;
}

#define FOR_TAPS(tap, axis) \
  for (Index tap = first_tap(axis, at[2 + axis]); tap < windows_size(2 + axis); tap += tap_step(axis))

void main() {
  Index at[4];
  if (!find_element(at)) return;
  T sum = T(0);
  FOR_TAPS(i, 0) {
    Index row = window_over(0, at[2], i);
    if (row < 0) continue;
    FOR_TAPS(j, 1) {
      Index column = window_over(1, at[3], j);
      if (column >= 0) sum += load_windows(at[0], at[1], i, j, row, column);
    }
  }
  store_result(at[0], at[1], at[2], at[3], sum);
}
