// A thread samples one element of the columns: [channel, tap, image, y, x].

#include "glsl/element.glsl"
#include "ops/vision/deform.glsl"

void main() {
  Index at[5];
  if (!find_element(at)) return;
  Tap tap = find_tap(at[2], at[0] / args.group_channels * args.taps + at[1], at[3], at[4]);
  T value = interpolated(tap, corner_values(tap, at[2], at[0]));
  store_columns(at[0], at[1], at[2], at[3], at[4], tap.mask * value);
}
