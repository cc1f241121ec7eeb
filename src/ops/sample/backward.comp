// `samples` holds the gradient of the samples.

#include "glsl/atomics.glsl"
#include "ops/sample/taps.glsl"

T corner_slope(int corner, int along) {
  T slope = 1;
  FOR_AXES(axis) slope *= axis == along ? tap_of(corner, axis).slope : tap_of(corner, axis).weight;
  return slope;
}

void main() {
  Index at[ELEMENT_RANK];
  if (!find_element(at)) return;
  find_taps(at);
  T grad_point[AXES];
  FOR_AXES(axis) grad_point[axis] = 0;
  for (; at[1] < image_size(1); ++at[1]) {
    T grad = load_samples_at(OFFSET(samples, at)), weight;
    FOR_CORNERS(corner) {
      Index pixel[ELEMENT_RANK] = at;
      bool inside = find_corner(corner, pixel, weight);
#ifdef HAS_grad_image
      if (inside) add_grad_image_at(OFFSET(grad_image, pixel), weight * grad);
#endif
      if (INTERPOLATION != NEAREST && (inside || COUNTS_OUTSIDE)) {
        T value = inside ? load_image_at(OFFSET(image, pixel)) : T(0);
        FOR_AXES(axis) grad_point[axis] += corner_slope(corner, axis) * value * grad;
      }
    }
  }
  FOR_AXES(axis) store_grad_grid_at(thread_index() * AXES + axis, grad_point[axis]);
}
