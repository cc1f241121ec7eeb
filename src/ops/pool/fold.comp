// Adds up overlapping windows into [batch, channel, height, width]. Along each axis, a position is
// tap * dilation + window * stride. Of those two steps the longer leaves fewer candidates to try,
// so the windows come as [batch, channel, long row, long column, short row, short column].

#include "glsl/element.glsl"

// The fewest long steps that bring a position within reach of the short ones.
Index fewest_long_steps(int axis, Index position) {
  Index beyond = position - (windows_size(4 + axis) - 1) * args.short_step[axis].value;
  return beyond > 0 ? divide(beyond - 1, args.long_step[axis]) + 1 : Index(0);
}

Index most_long_steps(int axis, Index position) {
  return min(divide(position, args.long_step[axis]), windows_size(2 + axis) - 1);
}

// How many short steps then lead to the position, or -1 if they miss it.
Index short_steps(int axis, Index position, Index long_steps) {
  Index rest = position - long_steps * args.long_step[axis].value;
  return peel(rest, args.short_step[axis]) == 0 ? rest : Index(-1);
}

void main() {
  Index at[4];
  if (!find_element(at)) return;
  Index y = at[2] + args.padding[0], x = at[3] + args.padding[1];
  Index last_i = most_long_steps(0, y);
  Index first_j = fewest_long_steps(1, x), last_j = most_long_steps(1, x);
  T sum = T(0);
  for (Index i = fewest_long_steps(0, y); i <= last_i; ++i) {
    Index row = short_steps(0, y, i);
    if (row < 0) continue;
    for (Index j = first_j; j <= last_j; ++j) {
      Index column = short_steps(1, x, j);
      if (column >= 0) sum += load_windows(at[0], at[1], i, j, row, column);
    }
  }
  store_result(at[0], at[1], at[2], at[3], sum);
}
