// Gives each position of a row the channels of all its taps, and then zeros.

#include "glsl/element.glsl"

void main() {
  Index at[4];
  if (!find_element(at)) return;
  Index tap = at[1];
  Index channel = peel(tap, args.channels[0]);
  Index x = at[3] * args.stride + tap * args.dilation - args.padding;
  bool exists = tap < args.taps && x >= 0 && x < source_size(3);
  store_target(at[0], at[1], at[2], at[3], exists ? load_source(at[0], channel, at[2], x) : T(0));
}
