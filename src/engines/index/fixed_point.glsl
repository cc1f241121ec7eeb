// Sums of floats that are the same in any order. Each place has three words: a 64-bit integer, and
// the largest exponent among its terms, or 0 if it has none. The integer counts in units of that
// term's last bit, shifted down by args.extra_bits.

const uint kNotFinite = 255;
// In the integer of such a place. Both together stand for NaN.
const uint kPlusInfinity = 1, kMinusInfinity = 2;

uint64_t sum_address(Index place) { return args.sums + uint64_t(place) * 12; }

#define SUM_WORD(place, word) One_u32(sum_address(place)).v[word]
#define SUM_EXPONENT(place) SUM_WORD(place, 2)
