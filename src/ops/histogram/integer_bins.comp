// The bin of each integer: floor(distance * bins / width), by its distance from the range's start.

#include "engines/sort/bisect.glsl"

// Whether distance * bins >= bin * width, where width = quotient * bins + remainder. Neither of
// those products need fit in 64 bits.
bool reaches(uint64_t from_start, uint64_t bin) {
  uint64_t whole = bin * args.quotient, bins = uint64_t(counts_size(0));
  return from_start >= whole && min(from_start - whole, bins) * bins >= bin * args.remainder;
}

#define Point uint64_t
Point point_at(Index point) { return uint64_t(int64_t(load_values(point))) - args.start; }

Index bin_of(Point from_start) {
  BISECT(bin, counts_size(0) - 1, reaches(from_start, uint64_t(middle + 1)))
  return from_start <= args.width ? bin : -1;
}

#include "engines/index/count.glsl"
