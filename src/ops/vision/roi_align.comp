// A thread for each bin of each region and channel. It averages bilinear samples of the image or,
// backward, spreads the bin's gradient over the same pixels.

#include "glsl/atomics.glsl"
#include "glsl/element.glsl"
#include "glsl/exact.glsl"
#include "glsl/fault.glsl"

// The samples of one bin along one axis. Only those from `first` to before `end` can hit the image.
struct Samples {
  T origin, bin, count;
  Index first, end;
};

Samples samples_along(T from, T to, Index bin, Index bins, Index pixels) {
  T shift = ALIGNED == 1 ? T(0.5) : T(0);
  T start = from * args.scale - shift, extent = (to * args.scale - shift) - start;
  if (ALIGNED == 0) extent = max(extent, T(1));
  Samples s;
  s.bin = rounded_div(extent, T(bins));
  s.count = args.samples > 0 ? T(args.samples) : math_ceil(s.bin);
  s.origin = start + T(bin) * s.bin;
  T step = s.bin / s.count, first = 0, end = s.count;
  if (step > 0) {
    first = max(first, math_floor((-1 - s.origin) / step) - 2);
    end = min(end, math_ceil((T(pixels) - s.origin) / step) + 2);
  }
  bool some = math_isfinite(s.origin) && first < end && end < 1e9;
  s.first = some ? Index(first) : 0;
  s.end = some ? Index(end) : 0;
  return s;
}

// The two pixels around a sample, and the weight of the second.
bool neighbours(Samples s, Index number, Index pixels, out Index at[2], out T weight) {
  T place = s.origin + (T(number) + 0.5) * s.bin / s.count;
  if (!(place >= -1 && place <= T(pixels))) return false;
  place = clamp(place, T(0), T(pixels - 1));
  at[0] = min(Index(place), pixels - 1);
  at[1] = min(at[0] + 1, pixels - 1);
  weight = place - T(at[0]);
  return true;
}

void main() {
  Index at[4];
  if (!find_element(at)) return;
  T named = T(load_rois(at[0], 0));
  if (!(named > -1 && named < T(images_size(0)))) {
    report_fault(int64_t(clamp(named, T(-1e18), T(1e18))), images_size(0));
    return;
  }
  Index image = Index(named), height = images_size(2), width = images_size(3);
  Samples ys = samples_along(T(load_rois(at[0], 2)), T(load_rois(at[0], 4)), at[2], bins_size(2), height);
  Samples xs = samples_along(T(load_rois(at[0], 1)), T(load_rois(at[0], 3)), at[3], bins_size(3), width);
  T count = max(ys.count * xs.count, T(1));
  T value = BACKWARD == 1 ? load_bins(at[0], at[1], at[2], at[3]) / count : T(0);

  for (Index row = ys.first; row < ys.end; ++row) {
    Index y[2], x[2];
    T down, right;
    if (!neighbours(ys, row, height, y, down)) continue;
    for (Index column = xs.first; column < xs.end; ++column) {
      if (!neighbours(xs, column, width, x, right)) continue;
      [[unroll]] for (int corner = 0; corner < 4; ++corner) {
        T weight = (corner < 2 ? 1 - down : down) * (corner % 2 == 0 ? 1 - right : right);
#if BACKWARD
        add_images(image, at[1], y[corner / 2], x[corner % 2], weight * value);
#else
        value += weight * load_images(image, at[1], y[corner / 2], x[corner % 2]);
#endif
      }
    }
  }
#if !BACKWARD
  store_bins(at[0], at[1], at[2], at[3], value / count);
#endif
}
