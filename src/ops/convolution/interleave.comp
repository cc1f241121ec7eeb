// Gathers the result of a transposed convolution from its phases, which are stacked like samples.
// A thread takes WIDTH neighbours along the last axis.

#include "glsl/element.glsl"

T gather(Index at[ELEMENT_RANK]) {
  Index offset = at[1] * phases_stride(1);
  Index phase = 0;
  bool is_reached = true;
  [[unroll]] for (int d = ELEMENT_RANK - 3; d >= 0; --d) {
    Index reach = at[d + 2] + args.padding[d];
    Index first_tap = peel(reach, args.stride[d]);
    is_reached = all(bvec2(is_reached, first_tap < args.counts[d]));
    phase = phase * args.counts[d] + first_tap;
    offset += divide(at[d + 2], args.stride[d]) * phases_stride(d + 2);
  }
  offset += (phase * args.element_shape[0].value + at[0]) * phases_stride(0);
  // No branch around the load: that would keep the loads from overlapping.
  T value = load_phases_at(is_reached ? offset : 0);
#ifdef HAS_bias
  return is_reached ? value : load_bias(at[1]);
#else
  return is_reached ? value : T(0);
#endif
}

void main() {
  Index at[ELEMENT_RANK];
  if (!find_element(at)) return;
  at[ELEMENT_RANK - 1] *= WIDTH;
  Index offset = 0;
  [[unroll]] for (int d = 0; d < ELEMENT_RANK; ++d) offset += at[d] * result_stride(d);
#if WIDTH == 4
  T4 four;
  [[unroll]] for (int e = 0; e < 4; ++e, ++at[ELEMENT_RANK - 1]) four[e] = gather(at);
  store4_result_at(offset, four);
#else
  store_result_at(offset, gather(at));
#endif
}
