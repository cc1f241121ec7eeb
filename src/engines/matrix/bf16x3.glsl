// bf16x3: float32 on matrix units. A value is nearly the sum of a high and a low bfloat16, and
// three of the four products of such parts give about 17 bits.

#define Vector mat2x4
#define Scalar float
#define BYTES 4
#define load_four(x, start, i) \
  resolve_##x(uintBitsToFloat(load_constant_bits(moved(args.x, start), i, BYTES)))
#define a_load_vector(start, i) Vector(load_four(a, start, i), load_four(a, start + 4, i))
#define b_load_vector(start, i) Vector(load_four(b, start, i), load_four(b, start + 4, i))
#define a_load_element(i) load_a_at(i)
#define b_load_element(i) load_b_at(i)
#define set_element(vector, e, value) vector[e / 4][e % 4] = value

const uint UPPER_HALF = 0xffff0000u;

// The upper halves of two floats as two Elements.
uint pack_parts(uvec2 bits) {
#if BFLOAT16_MATRICES
  return bits.x >> 16 | bits.y & UPPER_HALF;
#else
  return packHalf2x16(uintBitsToFloat(bits & UPPER_HALF));
#endif
}

// NaN, infinity and what rounds to infinity get a low part that is not finite.
void decompose(Vector vector, out uvec4 high, out uvec4 low) {
  // Adds about half a bfloat16 step. An integer addition could carry a NaN over into zero.
  const float ROUND_UP = 1.00276;
  [[unroll]] for (int pair = 0; pair < 4; ++pair) {
    vec2 values = pair % 2 == 0 ? vector[pair / 2].xy : vector[pair / 2].zw;
    uvec2 rounded = (floatBitsToUint(values) + 0x8000u) & UPPER_HALF;
    high[pair] = pack_parts(rounded);
    low[pair] = pack_parts(floatBitsToUint((values - uintBitsToFloat(rounded)) * ROUND_UP));
  }
}

void put_vector(uint place, Vector vector) {
  uvec4 high, low;
  decompose(vector, high, low);
  tiles[place] = high;
  tiles[place + PART_SIZE] = low;
}

// Matrix units may round their sums towards zero, which over a long k would cost more than the
// decomposition does. So it sums one step at a time, and ordinary additions do the rest.
Sum with_product(Sum sum, const int i, const int j) {
  Sum fresh = Sum(0);
  fresh = coopMatMulAdd(a_blocks[i], b_blocks[BLOCKS_N + j], fresh);
  fresh = coopMatMulAdd(a_blocks[BLOCKS_M + i], b_blocks[j], fresh);
  fresh = coopMatMulAdd(a_blocks[i], b_blocks[j], fresh);
  return sum + fresh;
}

bool is_finite(float x) { return (floatBitsToUint(x) & 0x7f800000u) != 0x7f800000u; }

float plain_sum(Index row, Index column) {
  Tile tile = own_tile();
  Place a_line = a_row(tile.batch, row);
  Place b_line = b_row(tile.batch, column);
  float sum = 0;
  // Stopping at NaN keeps a diverged model from running slowly.
  for (Index k = tile.first_k; k < tile.end_k && !isnan(sum); ++k) {
    sum += term(a_line, b_line, k);
  }
  return sum;
}

// A part that is not finite spoils every sum that it enters. Those are done again in float32.
bool needs_mending(vec4 sums) { return !is_finite(sums.x + sums.y + sums.z + sums.w); }

vec4 mended(Index row, Index column, vec4 values) {
  if (!needs_mending(values)) return values;
  [[dont_unroll]] for (int e = 0; e < 4; ++e) {
    if (!is_finite(values.x) && is_stored(row, column)) {
      values.x = plain_sum(row, column);
    }
    values = values.yzwx;
    row += RESULT_ALONG_ROWS;
    column += 1 - RESULT_ALONG_ROWS;
  }
  return values;
}
