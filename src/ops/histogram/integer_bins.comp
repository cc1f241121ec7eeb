// The bin of each integer: floor(distance * bins / width), by its distance from the range's start.
// Values outside the range get the number args.bins.

#include "engines/sort/bisect.glsl"

// Whether distance * bins >= bin * width, where width = quotient * bins + remainder. Neither of
// those products need fit in 64 bits.
bool reaches(uint64_t from_start, uint64_t bin) {
  uint64_t whole = bin * args.quotient, bins = uint64_t(args.bins);
  return from_start >= whole && min(from_start - whole, bins) * bins >= bin * args.remainder;
}

void main() {
  Index point = thread_index();
  if (point >= values_size(0)) return;
  uint64_t from_start = uint64_t(int64_t(load_values(point))) - args.start;
  BISECT(bin, args.bins - 1, reaches(from_start, uint64_t(middle + 1)))
  store_numbers_at(point, from_start <= args.width ? bin : args.bins);
}
