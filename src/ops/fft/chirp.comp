// The filter of Bluestein's convolution: exp(pi i k^2 / n) for |k| < n, wrapped around.

#include "ops/fft/roots.glsl"

void main() {
  Index position = thread_index();
  if (position >= chirp_size(0)) return;
  Index k = min(position, chirp_size(0) - position);
  T root = unit_root(Index(uint64_t(k) * uint64_t(k) % uint64_t(args.period)), args.period);
  store_chirp(position, k < args.period / 2 ? math_conj(root) : T(0));
}
