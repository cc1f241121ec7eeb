// atomic_add_X for each dtype X, behind the add_NAME accessors.

#ifndef ATOMICS_GLSL
#define ATOMICS_GLSL

#extension GL_EXT_shader_atomic_float : enable
#extension GL_EXT_shader_atomic_int64 : enable

// Replaces the `bytes` at element i by `update`, an expression in their old value `bits`.
// Allocations are aligned, so the word around a narrow element always exists.
#define UPDATE_BITS(address, i, bytes, update)                                      \
  uint64_t place = address + uint64_t(int64_t(i) * bytes);                          \
  One_u32 word = One_u32(place & ~3ul);                                             \
  int shift = int(place & 3ul) * 8;                                                 \
  uint seen = word.v[0], expected;                                                  \
  do {                                                                              \
    expected = seen;                                                                \
    uint bits = bitfieldExtract(expected, shift, 8 * bytes);                        \
    uint wanted = bitfieldInsert(expected, uint(update), shift, 8 * bytes);         \
    seen = atomicCompSwap(word.v[0], expected, wanted);                             \
  } while (seen != expected);

void atomic_add_bool(uint64_t a, Index i, int v) { UPDATE_BITS(a, i, 1, bits | v) }
void atomic_add_u8(uint64_t a, Index i, int v) { UPDATE_BITS(a, i, 1, bits + v) }
void atomic_add_u16(uint64_t a, Index i, int v) { UPDATE_BITS(a, i, 2, bits + v) }
void atomic_add_u32(uint64_t a, Index i, uint v) { atomicAdd(ELEMENT(One_u32, a, i, 4), v); }

// Two 32-bit additions and a carry give the same sum in any order, and Apple has nothing wider.
void atomic_add_u64(uint64_t a, Index i, uint64_t v) {
  One_u32 words = One_u32(a + uint64_t(int64_t(i) * 8));
  uvec2 halves = unpackUint2x32(v);
  uint carry;
  uaddCarry(atomicAdd(words.v[0], halves.x), halves.x, carry);
  atomicAdd(words.v[1], halves.y + carry);
}

#define atomic_add_i8 atomic_add_u8
#define atomic_add_i16 atomic_add_u16
#define atomic_add_i32 atomic_add_u32
#define atomic_add_i64 atomic_add_u64

#if USES_FLOAT16
void atomic_add_f16(uint64_t a, Index i, float v) {
  UPDATE_BITS(a, i, 2, float16_bits(DECODE_F16(bits) + v))
}
#endif

void atomic_add_bf16(uint64_t a, Index i, float v) {
  UPDATE_BITS(a, i, 2, bfloat16_bits(DECODE_BF16(bits) + v))
}

void atomic_add_f32(uint64_t a, Index i, float v) {
#if FLOAT32_ATOMIC_ADD
  atomicAdd(ELEMENT(One_f32, a, i, 4), v);
#else
  UPDATE_BITS(a, i, 4, floatBitsToUint(uintBitsToFloat(bits) + v))
#endif
}

#if USES_FLOAT64
void atomic_add_f64(uint64_t a, Index i, double v) {
  uint64_t seen = load_u64(a, i), expected;
  do {
    expected = seen;
    uint64_t wanted = doubleBitsToUint64(uint64BitsToDouble(expected) + v);
    seen = atomicCompSwap(ELEMENT(One_u64, a, i, 8), expected, wanted);
  } while (seen != expected);
}
#endif

#if USES_COMPLEX
#define ADD_PARTS(add, a, i, v) add(a, 2 * i, v.x), add(a, 2 * i + 1, v.y)
#if USES_FLOAT16
void atomic_add_c32(uint64_t a, Index i, vec2 v) { ADD_PARTS(atomic_add_f16, a, i, v); }
#endif
void atomic_add_c64(uint64_t a, Index i, vec2 v) { ADD_PARTS(atomic_add_f32, a, i, v); }
#if USES_FLOAT64
void atomic_add_c128(uint64_t a, Index i, dvec2 v) { ADD_PARTS(atomic_add_f64, a, i, v); }
#endif
#endif

#endif
