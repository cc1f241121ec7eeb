// A thread takes one moved tap, [image, (offset group, tap), y, x], through its group's channels.
// It sums the gradients of its own offsets and mask, and adds to those of the pixels that it read.

#include "glsl/atomics.glsl"
#include "glsl/element.glsl"
#include "ops/vision/deform.glsl"

void main() {
  Index at[4];
  if (!find_element(at)) return;
  Index image = at[0], moved = at[1];
  Tap tap = find_tap(image, moved, at[2], at[3]);
  T4 weights = corner_weights(tap);

  T along_y = 0, along_x = 0, of_mask = 0;
  Index first = moved / args.taps * args.group_channels, number = moved % args.taps;
  for (Index channel = first; channel < first + args.group_channels; ++channel) {
    T grad = load_grad_columns(channel, number, image, at[2], at[3]);
    T4 v = corner_values(tap, image, channel);
    along_y += grad * (tap.right * (v.w - v.y) + (1 - tap.right) * (v.z - v.x));
    along_x += grad * (tap.down * (v.w - v.z) + (1 - tap.down) * (v.y - v.x));
    of_mask += grad * interpolated(tap, v);
    [[unroll]] for (int corner = 0; corner < 4; ++corner) {
      Index y, x;
      if (find_corner(tap, corner, y, x) && weights[corner] > 0) {
        add_grad_input(image, channel, y, x, tap.mask * weights[corner] * grad);
      }
    }
  }
  store_grad_offset(image, 2 * moved, at[2], at[3], tap.mask * along_y);
  store_grad_offset(image, 2 * moved + 1, at[2], at[3], tap.mask * along_x);
#ifdef HAS_mask
  store_grad_mask(image, moved, at[2], at[3], of_mask);
#endif
}
