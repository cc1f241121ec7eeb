// What every generated kernel starts with. T is double if the kernel has any, and otherwise float.

#include "glsl/operators.glsl"

// A pointwise kernel takes LANES neighbouring elements at a time. As the epilogue of a product,
// it finds those of the input with the number PRODUCT in `products`.
void take_share(Index first);
vec4 products;
#ifndef PRODUCT
#define PRODUCT -1
#endif
#ifdef POINTWISE_MAIN
void main() {
  Index first = thread_index() * LANES;
  if (first < args.rows) take_share(first);
}
#endif
#define FOR_LANES [[unroll]] for (int lane = 0; lane < LANES; ++lane)

// The lanes' values are arrays of vectors. A tensor that the program passes in may start anywhere.
#define QUADS (LANES / 4)
#define LANE(values) values[lane >> 2][lane & 3]
#define FOR_QUADS [[unroll]] for (int quad = 0; quad < QUADS; ++quad)
#define LOAD_LANES(name, i, values)                                             \
  if (ALIGNED == 1) FOR_QUADS values[quad] = load4_##name##_at((i) + 4 * quad); \
  else FOR_LANES LANE(values) = load_##name##_at((i) + lane);
#define STORE_LANES(name, i, values)                                            \
  if (ALIGNED == 1) FOR_QUADS store4_##name##_at((i) + 4 * quad, values[quad]); \
  else FOR_LANES store_##name##_at((i) + lane, LANE(values));

// Eight 16-bit floats in one access.
#define pairs_to_bf16 bfloat16_values
#define pairs_to_f16 float16_values
#define pair_of_bf16 bfloat16_pair
#define pair_of_f16 float16_pair
#if LANES == 8 && ALIGNED
#define LOAD_HALVES(name, i, values, X) {                        \
  uvec4 bits = ELEMENT(Loaded(u32), args.name, i, 2);            \
  values = vec4[](pairs_to_##X(bits.xy), pairs_to_##X(bits.zw)); \
}
#define STORE_HALVES(name, i, values, X)                          \
  ELEMENT(Four_u32, args.name, i, 2) =                            \
      uvec4(pair_of_##X(values[0].xy), pair_of_##X(values[0].zw), \
            pair_of_##X(values[1].xy), pair_of_##X(values[1].zw));
#else
#define LOAD_HALVES(name, i, values, X) LOAD_LANES(name, i, values)
#define STORE_HALVES(name, i, values, X) STORE_LANES(name, i, values)
#endif

// Sizes and offsets. The unsigned forms take nothing negative, and cost less.
#define DECLARE_INDEXING(Signed, Unsigned)                                                  \
  Signed unsigned_div(Signed a, Signed b) { return Signed(Unsigned(a) / Unsigned(b)); }     \
  Signed unsigned_mod(Signed a, Signed b) { return Signed(Unsigned(a) % Unsigned(b)); }     \
  Signed floor_div(Signed a, Signed b) {                                                    \
    a = b < 0 ? -a : a;                                                                     \
    return a < 0 ? ~unsigned_div(~a, abs(b)) : unsigned_div(a, abs(b));                     \
  }                                                                                         \
  Signed floor_mod(Signed a, Signed b) { return a - b * floor_div(a, b); }
DECLARE_INDEXING(int, uint)
DECLARE_INDEXING(int64_t, uint64_t)

// Renumbers [..., height, row] so that threads go down `width` columns before they take the next.
// Then the accesses of a transposed tensor are coalesced too.
Index in_patches(Index first, Index row, Index height, const Index width) {
  if (PRODUCT >= 0) return first;
  Index within = unsigned_mod(first, row * height), patch_row = unsigned_div(within, width);
  return first - within + unsigned_mod(patch_row, height) * row +
         unsigned_div(patch_row, height) * width + unsigned_mod(within, width);
}

#ifdef MAY_FAULT
// Once a check has failed, the thread follows no more indices.
bool sound = true;

void check(bool holds, int64_t value, int64_t limit) {
  if (sound && !holds) report_fault(value, limit);
  sound = sound && holds;
}

void check_index(int64_t index, int64_t size) { check(index >= 0 && index < size, index, size); }
#endif
