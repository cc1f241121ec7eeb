// Calls FUNCTION for WIDTH neighbouring elements a thread.

#include "engines/elementwise/operands.glsl"

#if WIDTH == 1
#define Vector T
#define LANE(vector) vector
#define FETCH(x) Vector x##_vector = as_T(load_##x##_at(x##_offset));
#define WRITE(x) store_##x##_at(x##_offset, x##_vector);
#else
#define Vector T4
#define LANE(vector) vector[lane]
#define FETCH(x) \
  Vector x##_vector = \
      x##_stride(0) == 0 ? T4(as_T(load_##x##_at(x##_offset))) : as_T4(load4_##x##_at(x##_offset));
#define WRITE(x) store4_##x##_at(x##_offset, x##_vector);
#endif

#define UNPACK(x)        \
  T x = LANE(x##_vector); \
  if ((ROUNDED_INPUTS >> position++ & 1) == 1) x = narrow(x);
#define DECLARE_VECTOR(x) Vector x##_vector;
#define PACK(x) LANE(x##_vector) = x;

void main() {
  Index first = thread_index() * WIDTH;
  if (first >= args.count) return;
  FOR_OPERANDS(DECLARE_OFFSET)
  LOCATE(FOR_OPERANDS, first, 0, RANK)
  FOR_INPUTS(FETCH)
  FOR_OUTPUTS(DECLARE_VECTOR)
  [[unroll]] for (int lane = 0; lane < WIDTH; ++lane) {
    int position = 0;
    FOR_INPUTS(UNPACK)
    FOR_OUTPUTS(DECLARE_VALUE)
#ifdef TAKES_INDEX
    out0 = as_T((FUNCTION(first + lane FOR_INPUTS(AFTER_COMMA) FOR_LATER_OUTPUTS(AFTER_COMMA))));
#else
    out0 = as_T((FUNCTION(in0 FOR_LATER_INPUTS(AFTER_COMMA) FOR_LATER_OUTPUTS(AFTER_COMMA))));
#endif
#if ROUND_OUTPUT
    out0 = narrow(out0);
#endif
    FOR_OUTPUTS(PACK)
  }
  FOR_OUTPUTS(WRITE)
}
