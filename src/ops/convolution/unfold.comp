// Gives each position of a row the channels of all its taps, and then zeros. A thread writes four.

#include "glsl/element.glsl"

void main() {
  Index at[4];
  if (!find_element(at)) return;
  Index line = offset_source(at[0], 0, at[2], 0);
  T4 four;
  [[unroll]] for (int e = 0; e < 4; ++e) {
    Index tap = 4 * at[1] + e;
    Index channel = peel(tap, args.channels[0]);
    Index x = at[3] * args.stride + tap * args.dilation - args.padding;
    bool exists = all(bvec3(tap < args.taps, x >= 0, x < source_size(3)));
    // No branch around the load: that would keep the loads from overlapping.
    T value = load_source_at(line + offset_source(0, channel, 0, exists ? x : 0));
    four[e] = exists ? value : T(0);
  }
  store4_target_at(offset_target(at[0], 4 * at[1], at[2], at[3]), four);
}
