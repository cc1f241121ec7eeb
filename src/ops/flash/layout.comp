// Tells which elements of a cooperative matrix each thread of a subgroup has, by loading matrices
// whose elements are their own row-major places. `places` is [use, thread, element], and -1 after a
// thread's last element.

#include "ops/flash/matrices.glsl"

#define AREA (MMA_SIZE * MMA_SIZE)
shared uvec4 wide[AREA / 4];
shared uvec4 packed_places[AREA / 8];

#define REPORT(use, Type, source, pitch)                                                 \
  {                                                                                      \
    Type matrix;                                                                         \
    coopMatLoad(matrix, source, 0, pitch, gl_CooperativeMatrixLayoutRowMajor);           \
    for (int e = 0; e < places_size(2); ++e) {                                           \
      int place = -1;                                                                    \
      if (e < matrix.length()) place = int(float(matrix[e]));                            \
      store_places(use, gl_SubgroupInvocationID, e, place);                              \
    }                                                                                    \
  }

void main() {
  for (uint i = gl_LocalInvocationID.x; i < AREA / 8; i += WORKGROUP_SIZE) {
    vec4 low = vec4(0, 1, 2, 3) + float(8 * i), high = low + 4;
    wide[2 * i] = floatBitsToUint(low);
    wide[2 * i + 1] = floatBitsToUint(high);
    packed_places[i] = uvec4(pack_four(low), pack_four(high));
  }
  barrier();
  REPORT(0, Sum, wide, MMA_SIZE / 4)
  REPORT(1, Matrix(Element, gl_MatrixUseA), packed_places, MMA_SIZE / 8)
  REPORT(2, Matrix(Element, gl_MatrixUseB), packed_places, MMA_SIZE / 8)
}
