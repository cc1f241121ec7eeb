// Tensors are [N, C, D, H, W]. Along an axis, positions count from the first input, so the result
// begins at -before.

#include "glsl/element.glsl"

Index last_input(int axis) { return args.input_size[axis] - 1; }

#if !BACKWARD

Index input_of(int axis, Index o) {
  Index i = o - args.before[axis], last = last_input(axis);
  return REFLECTS == 1 ? min(abs(i), 2 * last - i) : clamp(i, Index(0), last);
}

T gather(Index at[5]) {
  return load_source(at[0], at[1], input_of(0, at[2]), input_of(1, at[3]), input_of(2, at[4]));
}

#else

// At most this many positions hold a copy of input i.
Index count_copies(int axis, Index i) {
  if (axis < 3 - AXES) return 1;
  if (REFLECTS == 1) return 3;
  Index before = args.before[axis], after = source_size(2 + axis) - before - args.input_size[axis];
  return 1 + (i == 0 ? max(before, Index(0)) : 0) + (i == last_input(axis) ? max(after, Index(0)) : 0);
}

// The output that holds one of those copies, or -1.
Index output_of(int axis, Index i, Index copy) {
  Index before = args.before[axis], last = last_input(axis);
#if REFLECTS
  if ((copy == 1 && i == 0) || (copy == 2 && i == last)) return -1;
  Index o = before + (copy == 0 ? i : (copy == 1 ? -i : 2 * last - i));
#else
  Index o = (i == 0 ? min(before, Index(0)) : before + i) + copy;
#endif
  return o >= 0 && o < source_size(2 + axis) ? o : Index(-1);
}

#define FOR_COPIES(o, axis)                                                          \
  for (Index o##_copy = 0, o; o##_copy < count_copies(axis, at[2 + axis]); ++o##_copy) \
    if ((o = output_of(axis, at[2 + axis], o##_copy)) >= 0)

T gather(Index at[5]) {
  T sum = T(0);
  FOR_COPIES(d, 0) FOR_COPIES(h, 1) FOR_COPIES(w, 2) sum += load_source(at[0], at[1], d, h, w);
  return sum;
}

#endif

void main() {
  Index at[5];
  if (find_element(at)) store_result(at[0], at[1], at[2], at[3], at[4], gather(at));
}
