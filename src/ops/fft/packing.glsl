// A real signal of 2 * count points is transformed as `count` complex ones. These go between the two
// spectra, where positions k and count - k depend on each other.

// Both positions, twice too large.
void exchange(inout T low, inout T high, Index k, Index count) {
  T sum = low + math_conj(high);
  T turned = math_mul(times_minus_i(low - math_conj(high)), unit_root(k, 2 * count));
  low = sum + turned;
  high = math_conj(sum - turned);
}

// Position 0 stands in for position `count`. Both results there are exactly real.
void unpack(inout T low, inout T high, Index k, Index count) {
  T ends = T(low.x + low.y, low.x - low.y);
  low /= 2;
  high /= 2;
  exchange(low, high, k, count);
  if (k == 0) {
    low = T(ends.x, 0);
    high = T(ends.y, 0);
  }
}
