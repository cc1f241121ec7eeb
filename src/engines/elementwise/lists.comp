// Calls FUNCTION for each element of many tensors.

#include "engines/elementwise/chunks.glsl"
#include "glsl/math.glsl"

T row_scalar() { return from_bits(Bits(row_word())); }

#define FOR_COLUMNS [[unroll]] for (int c = 0; c < COLUMNS; ++c)

void main() {
  find_chunk();
  if (chunk.size == 0) return;
#ifdef PROCEEDS
  if (!PROCEEDS) return;
#endif
  FOR_VECTORS(first) {
    T4 vectors[COLUMNS];
    FOR_COLUMNS vectors[c] = (READ_COLUMNS >> c & 1) == 1 ? load_vector(c, first) : T4(0);
    [[unroll]] for (int lane = 0; lane < 4; ++lane) {
      T x[COLUMNS];
      FOR_COLUMNS x[c] = vectors[c][lane];
      x[TARGET] = T(FUNCTION(OPERANDS LAST_OPERAND));
      FOR_COLUMNS vectors[c][lane] = x[c];
    }
    FOR_COLUMNS if ((WRITTEN_COLUMNS >> c & 1) == 1) store_vector(c, first, vectors[c]);
  }
}
