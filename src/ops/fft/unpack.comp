// The spectra of real signals from those of their packed forms, where a pass could not do it.

#include "ops/fft/roots.glsl"
#include "ops/fft/packing.glsl"

void main() {
  Index line = thread_index();
  Index k = peel(line, args.pairs[0]);
  if (line >= packed_size(0)) return;
  Index count = packed_size(1);
  T low = load_packed(line, k, 0), high = load_packed(line, k == 0 ? 0 : count - k, 0);
  unpack(low, high, k, count);
  store_spectrum(line, k, 0, low);
  store_spectrum(line, count - k, 0, high);
}
