#include "glsl/rows.glsl"

// For the packet at `offset`.
Packet weighted(Packet packet) {
#ifdef HAS_weight
  return packet * LOAD(weight, offset - share.start);
#else
  return packet;
#endif
}
