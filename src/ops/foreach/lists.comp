// Evaluates EXPRESSION for each element of many tensors.

#include "glsl/exact.glsl"
#include "glsl/trigonometry.glsl"
#include "ops/elementwise/functions.glsl"
#include "ops/foreach/rows.glsl"

T row_scalar() { return from_bits(Bits(row_word())); }
T stored_scalar() { return narrow(row_scalar()); }

#define FOR_COLUMNS(F) F(a, 0) F(b, 1) F(c, 2) F(d, 3) F(e, 4)
#define FETCH(x, i) T4 x##_packet = (READ_COLUMNS >> i & 1) == 1 ? load_packet(i, first) : T4(0);
#define UNPACK(x, i) T x = x##_packet[lane];
#define PACK(x, i) x##_packet[lane] = x;
#define WRITE(x, i) if ((WRITTEN_COLUMNS >> i & 1) == 1) store_packet(i, first, x##_packet);

void main() {
  find_chunk();
  if (chunk.size == 0) return;
#ifdef PROCEEDS
  if (!PROCEEDS) return;
#endif
  FOR_PACKETS(first) {
    FOR_COLUMNS(FETCH)
    [[unroll]] for (int lane = 0; lane < 4; ++lane) {
      FOR_COLUMNS(UNPACK)
      TARGET = T((EXPRESSION));
      FOR_COLUMNS(PACK)
    }
    FOR_COLUMNS(WRITE)
  }
}
