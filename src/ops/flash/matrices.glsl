// Cooperative matrices of the launch's dtype.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#ifdef DTYPE_bf16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
// A conversion truncates on some drivers, so all truncate here. Weights come with a factor that
// adds about half a step, which is free as part of their exponent.
const float ROUNDING_EXPONENT = 0.00397635;
uvec2 pack_four(vec4 four) {
  uvec4 bits = floatBitsToUint(four);
  return (bits.xz >> 16) | (bits.yw & 0xffff0000u);
}
#define element_of(x) uintBitsToBFloat16EXT(unpack16(floatBitsToUint(x)).y)
#else
#define Element float16_t
const float ROUNDING_EXPONENT = 0;
uvec2 pack_four(vec4 four) { return uvec2(packHalf2x16(four.xy), packHalf2x16(four.zw)); }
#define element_of(x) Element(x)
#endif

#define Matrix(Type, use) coopmat<Type, gl_ScopeSubgroup, MMA_SIZE, MMA_SIZE, use>
#define Sum Matrix(float, gl_MatrixUseAccumulator)
