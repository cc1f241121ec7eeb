// Without a mean, these kernels are those of the RMS norm.

#include "engines/reduce/rows.glsl"

Vector weighted(Vector vector, Index column) {
#ifdef HAS_weight
  return vector * LOAD(weight, column);
#else
  return vector;
#endif
}
