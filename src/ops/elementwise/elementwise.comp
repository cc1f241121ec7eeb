// Evaluates EXPRESSION for WIDTH neighbouring elements a thread.

#include "glsl/math.glsl"
#include "glsl/operands.glsl"
#ifdef MAY_FAULT
#include "glsl/fault.glsl"
#endif
#if !T_IS_INTEGER
#include "glsl/complex_math.glsl"
#include "glsl/exact.glsl"
#endif
#include "ops/elementwise/activations.glsl"
#include "ops/elementwise/functions.glsl"

#if WIDTH == 1
#define Packet T
#define LANE(packet) packet
#define FETCH(x) Packet x##_packet = as_T(load_##x##_at(x##_offset));
#define WRITE(x) store_##x##_at(x##_offset, x##_packet);
#else
#define Packet T4
#define LANE(packet) packet[lane]
#define FETCH(x) \
  Packet x##_packet = \
      x##_stride(0) == 0 ? T4(as_T(load_##x##_at(x##_offset))) : as_T4(load4_##x##_at(x##_offset));
#define WRITE(x) store4_##x##_at(x##_offset, x##_packet);
#endif

#define UNPACK(x)                        \
  T x##_unrounded = LANE(x##_packet);    \
  T x = (ROUNDED_INPUTS >> position++ & 1) == 1 ? narrow(x##_unrounded) : x##_unrounded;
#define DECLARE_PACKET(x) Packet x##_packet;
#define PACK(x) LANE(x##_packet) = x;

void main() {
  Index first = thread_index() * WIDTH;
  if (first >= args.count) return;
  FOR_OPERANDS(DECLARE_OFFSET)
  LOCATE(FOR_OPERANDS, first, 0, RANK)
  FOR_INPUTS(FETCH)
  FOR_OUTPUTS(DECLARE_PACKET)
  [[unroll]] for (int lane = 0; lane < WIDTH; ++lane) {
    Index index = first + lane;
    int position = 0;
    FOR_INPUTS(UNPACK)
    FOR_OUTPUTS(DECLARE_VALUE)
    out0 = as_T((EXPRESSION));
#if ROUND_OUTPUT
    out0 = narrow(out0);
#endif
    FOR_OUTPUTS(PACK)
  }
  FOR_OUTPUTS(WRITE)
}
