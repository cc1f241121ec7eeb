// For a launch that calls use_subgroups(). If SUBGROUP_SIZE is defined, it is from 4 to 64, and all
// subgroups are full. All of a subgroup must make each call, since Metal miscompiles the others.
// Metal has no arithmetic on 64 bits and no scans but sums and products; shuffles serve for those.

#ifndef SUBGROUPS_GLSL
#define SUBGROUPS_GLSL

#ifdef SUBGROUP_SIZE
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require

// Vulkan does not promise that gl_LocalInvocationID counts subgroup by subgroup.
int local_thread() { return int(gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID); }

// The value of the thread whose number differs in the bits of `mask`. Structs add overloads.
#define DECLARE_SHUFFLE(Type) \
  Type shuffle_xor(Type value, uint mask) { return subgroupShuffleXor(value, mask); }
DECLARE_SHUFFLE(int)
DECLARE_SHUFFLE(uint)
DECLARE_SHUFFLE(float)
DECLARE_SHUFFLE(vec2)
uint64_t shuffle_xor(uint64_t value, uint mask) {
  return pack64(subgroupShuffleXor(unpack32(value), mask));
}
int64_t shuffle_xor(int64_t value, uint mask) { return int64_t(shuffle_xor(uint64_t(value), mask)); }
#if SOFT_FLOAT64
double shuffle_xor(double value, uint mask) {
  return uint64BitsToDouble(shuffle_xor(doubleBitsToUint64(value), mask));
}
dvec2 shuffle_xor(dvec2 p, uint mask) {
  return dvec2(shuffle_xor(p.x, mask), shuffle_xor(p.y, mask));
}
#else
DECLARE_SHUFFLE(double)
DECLARE_SHUFFLE(dvec2)
#endif
#if !T_IS_COMPLEX
T4 shuffle_xor(T4 p, uint mask) {
  return T4(shuffle_xor(p.x, mask), shuffle_xor(p.y, mask), shuffle_xor(p.z, mask),
            shuffle_xor(p.w, mask));
}
#endif
#else
int local_thread() { return int(gl_LocalInvocationID.x); }
#endif

#endif
