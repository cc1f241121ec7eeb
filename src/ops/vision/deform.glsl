// Where a moved tap of a deformable convolution falls, and the four pixels around it. Vectors of
// four run through those row by row.

#include "glsl/math.glsl"

struct Tap {
  Index top, left;
  T down, right;  // from the first pixel, in [0, 1)
  bool inside;    // whether it lies less than a pixel outside the image
  T mask;
};

// `moved` counts the taps of all offset groups.
Tap find_tap(Index image, Index moved, Index y, Index x) {
  Index tap_row = moved % args.taps / args.taps_in_row, tap_column = moved % args.taps_in_row;
  Index row = y * args.stride[0] - args.padding[0] + tap_row * args.dilation[0];
  Index column = x * args.stride[1] - args.padding[1] + tap_column * args.dilation[1];
  T at_y = T(row) + load_offsets(image, 2 * moved, y, x);
  T at_x = T(column) + load_offsets(image, 2 * moved + 1, y, x);
  T height = T(images_size(2)), width = T(images_size(3));
  // Any other place, NaN too, reads no pixel and need not fit in an Index.
  bool near = at_y >= -1 && at_y < height && at_x >= -1 && at_x < width;

  Tap tap;
  tap.top = near ? Index(math_floor(at_y)) : -2;
  tap.left = near ? Index(math_floor(at_x)) : -2;
  tap.down = at_y - math_floor(at_y);
  tap.right = at_x - math_floor(at_x);
  tap.inside = !(at_y <= -1 || at_y >= height || at_x <= -1 || at_x >= width);
#ifdef HAS_mask
  tap.mask = load_mask(image, moved, y, x);
#else
  tap.mask = 1;
#endif
  return tap;
}

bool find_corner(Tap tap, int corner, out Index y, out Index x) {
  y = tap.top + corner / 2;
  x = tap.left + corner % 2;
  return y >= 0 && y < images_size(2) && x >= 0 && x < images_size(3);
}

T4 corner_weights(Tap tap) {
  T up = 1 - tap.down, left = 1 - tap.right;
  return T4(up * left, up * tap.right, tap.down * left, tap.down * tap.right);
}

T4 corner_values(Tap tap, Index image, Index channel) {
  T4 values = T4(0);
  [[unroll]] for (int corner = 0; corner < 4; ++corner) {
    Index y, x;
    if (find_corner(tap, corner, y, x)) values[corner] = load_images(image, channel, y, x);
  }
  return values;
}

T interpolated(Tap tap, T4 values) {
  T4 terms = corner_weights(tap) * values;
  return tap.inside ? terms.x + terms.y + terms.z + terms.w : T(0);
}
