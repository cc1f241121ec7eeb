// Pooling windows; see window.h. Along one axis:
//   inputs_of(axis, o)    the inputs that output o sees, padding left out
//   outputs_of(axis, i)   the outputs whose windows may see input i
//   padded_size(axis, o)  the length of o's window with its padding

#include "engines/elementwise/channels.glsl"

struct Span {
  Index first, end, step;
};

#if ADAPTIVE

Index input_size(int axis) { return args.input_size[axis].value; }

// Where part i of `parts` equal ones lies in `size` cells, rounded outwards.
Span share_of(Index i, Divisor parts, Index size) {
  return Span(divide(i * size, parts), divide((i + 1) * size + parts.value - 1, parts), 1);
}

Span inputs_of(int axis, Index o) { return share_of(o, args.pooled_size[axis], input_size(axis)); }

Span outputs_of(int axis, Index i) {
  return share_of(i, args.input_size[axis], args.pooled_size[axis].value);
}

Index padded_size(int axis, Index o) { return inputs_of(axis, o).end - inputs_of(axis, o).first; }

#else

Index input_size(int axis) { return args.input_size[axis]; }

Index window_start(int axis, Index o) { return o * args.stride[axis].value - args.padding[axis]; }

Span inputs_of(int axis, Index o) {
  Index first = window_start(axis, o), step = args.dilation[axis];
  Index end = min(first + args.extent[axis], input_size(axis));
  if (first < 0) first += (step - 1 - first) / step * step;
  return Span(first, end, step);
}

Index gcd(Index a, Index b) {
  while (b != 0) {
    Index rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

Span outputs_of(int axis, Index i) {
  Index padded = i + args.padding[axis], past = padded - args.extent[axis];
  Index end = min(divide(padded, args.stride[axis]) + 1, args.pooled_size[axis]);
  Index stride = args.stride[axis].value, dilation = args.dilation[axis];
  if (dilation <= stride) return Span(past < 0 ? 0 : divide(past, args.stride[axis]) + 1, end, 1);

  // Most windows have a gap over the input, so go by their taps. These recur within a stride.
  Index start = past < 0 ? padded % dilation : past + 1;
  for (Index tap = 0; tap < stride && start <= padded; ++tap, start += dilation) {
    if (start % stride == 0) return Span(start / stride, end, dilation / gcd(dilation, stride));
  }
  return Span(0, 0, 1);
}

Index padded_size(int axis, Index o) {
  return min(args.extent[axis], input_size(axis) + args.padding[axis] - window_start(axis, o));
}

#endif

// A missing depth is a constant, so that its loop compiles away.
#define BOX(span_of, at) \
  Span[3](AXES == 3 ? span_of(0, at[2]) : Span(0, 1, 1), span_of(1, at[3]), span_of(2, at[4]))

#define FOR_SPAN(i, span) for (Index i = span.first; i < span.end; i += span.step)
#define FOR_BOX(d, h, w, box) FOR_SPAN(d, box[0]) FOR_SPAN(h, box[1]) FOR_SPAN(w, box[2])

// What max pooling calls an index.
Index input_position(Index d, Index h, Index w) {
  return (d * input_size(1) + h) * input_size(2) + w;
}
