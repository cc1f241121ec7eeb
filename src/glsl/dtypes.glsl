// For each dtype X:
//   cast_X(v)                any number as the type that X computes in
//   narrow_X(v)              the nearest value that X can store
//   load_X, store_X          one element, by address and offset
//   load4_X, store4_X        four of them, aligned to their total size

// The base moves in 64 bits, since indexing a reference may be limited to 32.
#define ELEMENT(Reference, address, offset, bytes) \
  Reference(address + uint64_t(int64_t(offset) * bytes)).v[0]

#define DECLARE_REFERENCE(Name, Stored, bytes) \
  layout(buffer_reference, scalar, buffer_reference_align = bytes) buffer Name { Stored v[]; };

// 16 bytes that nothing writes during the launch. A barrier need not wait for such a load.
layout(buffer_reference, scalar, buffer_reference_align = 16) restrict readonly buffer ConstantBits {
  uvec4 v[];
};
#define load_constant_bits(address, offset, bytes) ELEMENT(ConstantBits, address, offset, bytes)

// A kernel that reads nothing that it writes may say so. Its loads can then start before its stores.
#ifdef LOADS_ARE_CONSTANT
#define DECLARE_LOADED(X, Stored4, bytes) \
  layout(buffer_reference, scalar, buffer_reference_align = bytes) restrict readonly buffer \
      Constant_##X { Stored4 v[]; };
#define Loaded(X) Constant_##X
#else
#define DECLARE_LOADED(X, Stored4, bytes)
#define Loaded(X) Four_##X
#endif

#define DECLARE_DTYPE(X, bytes, Stored, Stored4, Value, Value4, decode, decode4, encode, encode4) \
  DECLARE_REFERENCE(One_##X, Stored, bytes)                                                       \
  DECLARE_REFERENCE(Four_##X, Stored4, 4 * bytes)                                                 \
  DECLARE_LOADED(X, Stored4, 4 * bytes)                                                           \
  Value load_##X(uint64_t address, Index i) {                                                     \
    return decode(ELEMENT(One_##X, address, i, bytes));                                           \
  }                                                                                               \
  Value4 load4_##X(uint64_t address, Index i) {                                                   \
    return decode4(ELEMENT(Loaded(X), address, i, bytes));                                        \
  }                                                                                               \
  void store_##X(uint64_t address, Index i, Value value) {                                        \
    ELEMENT(One_##X, address, i, bytes) = encode(value);                                          \
  }                                                                                               \
  void store4_##X(uint64_t address, Index i, Value4 value) {                                      \
    ELEMENT(Four_##X, address, i, bytes) = encode4(value);                                        \
  }

#define DECLARE_NATIVE_DTYPE(X, bytes, Stored, Stored4, Value, Value4) \
  DECLARE_DTYPE(X, bytes, Stored, Stored4, Value, Value4, Value, Value4, Stored, Stored4)

DECLARE_NATIVE_DTYPE(u8, 1, uint8_t, u8vec4, int, ivec4)
DECLARE_NATIVE_DTYPE(i8, 1, int8_t, i8vec4, int, ivec4)
DECLARE_NATIVE_DTYPE(u16, 2, uint16_t, u16vec4, int, ivec4)
DECLARE_NATIVE_DTYPE(i16, 2, int16_t, i16vec4, int, ivec4)
DECLARE_NATIVE_DTYPE(u32, 4, uint, uvec4, uint, uvec4)
DECLARE_NATIVE_DTYPE(i32, 4, int, ivec4, int, ivec4)
DECLARE_NATIVE_DTYPE(u64, 8, uint64_t, u64vec4, uint64_t, u64vec4)
DECLARE_NATIVE_DTYPE(i64, 8, int64_t, i64vec4, int64_t, i64vec4)
DECLARE_NATIVE_DTYPE(f32, 4, float, vec4, float, vec4)
#if USES_FLOAT64
DECLARE_NATIVE_DTYPE(f64, 8, double, dvec4, double, dvec4)
#endif

#define DECODE_BOOL(stored) min(int(stored), 1)
#define DECODE4_BOOL(stored) min(ivec4(stored), 1)
DECLARE_DTYPE(bool, 1, uint8_t, u8vec4, int, ivec4, DECODE_BOOL, DECODE4_BOOL, uint8_t, u8vec4)

// FLOAT16_ROUNDING and SOFT_FLOAT64 are the enums of gpu/capabilities.h.
#if USES_FLOAT16 && FLOAT16_ROUNDING
#if FLOAT16_ROUNDING == 1
#define ROUNDED_WIDTHS 16
#elif USES_FLOAT64 && SOFT_FLOAT64 != 2
#define ROUNDED_WIDTHS 16, 32, 64
#else
#define ROUNDED_WIDTHS 16, 32
#endif
spirv_execution_mode(capabilities = [4467], 4462, ROUNDED_WIDTHS);  // RoundingModeRTE
DECLARE_NATIVE_DTYPE(f16, 2, float16_t, f16vec4, float, vec4)
uint float16_bits(float value) { return packHalf2x16(vec2(value, 0)); }
uint float16_pair(vec2 v) { return packHalf2x16(v); }
vec4 float16_values(uvec2 pairs) { return vec4(unpackHalf2x16(pairs.x), unpackHalf2x16(pairs.y)); }
#define DECODE_F16(stored) unpackHalf2x16(uint(stored)).x
#elif USES_FLOAT16
// The driver may round either way and flush subnormals, so both directions are done by hand.
uint float16_bits(float value) {
  uint bits = floatBitsToUint(value), size = bits & 0x7fffffffu, rounded;
  if (size >= 0x47800000u) rounded = size > 0x7f800000u ? 0x7e00u : 0x7c00u;
  else if (size < 0x38800000u) rounded = uint(roundEven(uintBitsToFloat(size) * 16777216.0));
  else rounded = (size - 0x38000000u + 0xfffu + ((size >> 13) & 1u)) >> 13;
  return ((bits >> 16) & 0x8000u) | rounded;
}
float float16_value(uint bits) {
  uint size = bits & 0x7fffu;
  uint wide = size < 0x400u ? floatBitsToUint(float(size) * (1 / 16777216.0))
                            : (size << 13) + (size < 0x7c00u ? 0x38000000u : 0x70000000u);
  return uintBitsToFloat(((bits & 0x8000u) << 16) | wide);
}
vec4 float16_values(uvec4 bits) {
  return vec4(float16_value(bits.x), float16_value(bits.y), float16_value(bits.z),
              float16_value(bits.w));
}
uint float16_pair(vec2 v) { return float16_bits(v.x) | (float16_bits(v.y) << 16); }
vec4 float16_values(uvec2 pairs) { return float16_values(uvec4(pairs & 0xffffu, pairs >> 16).xzyw); }
#define DECODE_F16(stored) float16_value(uint(stored))
#define DECODE4_F16(stored) float16_values(uvec4(stored))
#define ENCODE_F16(value) uint16_t(float16_bits(value))
#define ENCODE4_F16(value) \
  u16vec4(ENCODE_F16(value.x), ENCODE_F16(value.y), ENCODE_F16(value.z), ENCODE_F16(value.w))
DECLARE_DTYPE(f16, 2, uint16_t, u16vec4, float, vec4, DECODE_F16, DECODE4_F16, ENCODE_F16,
              ENCODE4_F16)
#endif

// By hand, since a driver may drop a conversion to float16 that is followed by one back.
float nearest_float16(float value) {
  uint bits = floatBitsToUint(value), size = bits & 0x7fffffffu, rounded;
  if (size >= 0x477ff000u) rounded = max(size, 0x7f800000u);
  else if (size >= 0x38800000u) rounded = (size + 0xfffu + ((size >> 13) & 1u)) & ~0x1fffu;
  else rounded = floatBitsToUint(roundEven(abs(value) * 16777216.0) * (1 / 16777216.0));
  return uintBitsToFloat((bits & 0x80000000u) | rounded);
}

// Rounds the upper half to even by hand: no rounding mode covers bfloat16.
uint rounded_upper_half(float value) {
  uint bits = floatBitsToUint(value);
  return isnan(value) ? 0x7fc00000u : bits + 0x7fffu + ((bits >> 16) & 1u);
}
uint bfloat16_bits(float value) { return rounded_upper_half(value) >> 16; }
uint bfloat16_pair(vec2 v) { return bfloat16_bits(v.x) | (rounded_upper_half(v.y) & 0xffff0000u); }
vec4 bfloat16_values(uvec2 pairs) {
  return uintBitsToFloat(uvec4(pairs << 16, pairs & 0xffff0000u).xzyw);
}
#define DECODE_BF16(stored) uintBitsToFloat(uint(stored) << 16)
#define ENCODE_BF16(value) uint16_t(bfloat16_bits(value))
#define ENCODE4_BF16(value) uvec2(bfloat16_pair(value.xy), bfloat16_pair(value.zw))
DECLARE_DTYPE(bf16, 2, uint16_t, uvec2, float, vec4, DECODE_BF16, bfloat16_values, ENCODE_BF16,
              ENCODE4_BF16)

#if USES_FLOAT64
// A subnormal float is a normal double, but the driver's own conversion may flush it.
double cast_f64(float v) {
  uint bits = floatBitsToUint(v), size = bits & 0x7fffffffu;
  double least = int(bits) < 0 ? -1.401298464324817e-45lf : 1.401298464324817e-45lf;
  return size < 0x800000u ? double(size) * least : double(v);
}
double cast_f64(vec2 v) { return cast_f64(v.x); }
double cast_f64(dvec2 v) { return v.x; }
dvec4 cast4_f64(vec4 v) {
  return dvec4(cast_f64(v.x), cast_f64(v.y), cast_f64(v.z), cast_f64(v.w));
}
#define DECLARE_CAST_F64(One, Four)            \
  double cast_f64(One v) { return double(v); } \
  dvec4 cast4_f64(Four v) { return dvec4(v); }
DECLARE_CAST_F64(bool, bvec4)
DECLARE_CAST_F64(int, ivec4)
DECLARE_CAST_F64(uint, uvec4)
DECLARE_CAST_F64(int64_t, i64vec4)
DECLARE_CAST_F64(uint64_t, u64vec4)
DECLARE_CAST_F64(double, dvec4)
#endif

#define cast_bool(v) int(is_nonzero(v))
#define cast_u8(v)   int(v)
#define cast_i8(v)   int(v)
#define cast_u16(v)  int(v)
#define cast_i16(v)  int(v)
#define cast_u32(v)  uint(int64_t(v))
#define cast_i32(v)  int(v)
#define cast_u64(v)  uint64_t(v)
#define cast_i64(v)  int64_t(v)
#define cast_f16(v)  float(v)
#define cast_bf16(v) float(v)
#define cast_f32(v)  float(v)

#define cast4_bool(v) ivec4(bvec4(v))
#define cast4_u8(v)   ivec4(v)
#define cast4_i8(v)   ivec4(v)
#define cast4_u16(v)  ivec4(v)
#define cast4_i16(v)  ivec4(v)
#define cast4_u32(v)  uvec4(i64vec4(v))
#define cast4_i32(v)  ivec4(v)
#define cast4_u64(v)  u64vec4(v)
#define cast4_i64(v)  i64vec4(v)
#define cast4_f16(v)  vec4(v)
#define cast4_bf16(v) vec4(v)
#define cast4_f32(v)  vec4(v)

#define narrow_bool(v) cast_bool(v)
#define narrow_u8(v)   (int(v) & 0xff)
#define narrow_i8(v)   bitfieldExtract(int(v), 0, 8)
#define narrow_u16(v)  (int(v) & 0xffff)
#define narrow_i16(v)  bitfieldExtract(int(v), 0, 16)
#define narrow_u32(v)  cast_u32(v)
#define narrow_i32(v)  int(v)
#define narrow_u64(v)  uint64_t(v)
#define narrow_i64(v)  int64_t(v)
#define narrow_f16(v)  nearest_float16(float(v))
#define narrow_bf16(v) uintBitsToFloat(bfloat16_bits(float(v)) << 16)
#define narrow_f32(v)  float(v)
#define narrow_f64(v)  cast_f64(v)
