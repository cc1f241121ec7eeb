// The filter of Bluestein's convolution: exp(pi i k^2 / n) for |k| < n, wrapped around.

#include "ops/fft/roots.glsl"

void main() {
  Index position = thread_index();
  if (position >= chirp_size(0)) return;
  uint64_t k = uint64_t(min(position, chirp_size(0) - position));
  uint64_t n = uint64_t(args.signal_length);
  T root = unit_root(int64_t(k * k % (2 * n)), int64_t(2 * n));
  store_chirp(position, k < n ? math_conj(root) : T(0));
}
