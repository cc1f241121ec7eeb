#include "engines/reduce/rows.glsl"

// For the vector at `offset`.
Vector weighted(Vector vector) {
#ifdef HAS_weight
  return vector * LOAD(weight, offset - share.start);
#else
  return vector;
#endif
}
