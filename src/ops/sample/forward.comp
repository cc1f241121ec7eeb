#include "ops/sample/taps.glsl"

void main() {
  Index at[ELEMENT_RANK];
  if (!find_element(at)) return;
  find_taps(at);
  for (; at[1] < image_size(1); ++at[1]) {
    T sum = 0, weight;
    FOR_CORNERS(corner) {
      Index pixel[ELEMENT_RANK] = at;
      bool inside = find_corner(corner, pixel, weight);
      T value = inside ? load_image_at(OFFSET(image, pixel)) : T(0);
      if (inside || COUNTS_OUTSIDE) sum += weight * value;
    }
    store_samples_at(OFFSET(samples, at), sum);
  }
}
