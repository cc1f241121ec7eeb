// The Euclidean norm of each chunk.

#include "glsl/squares.glsl"
#include "ops/foreach/rows.glsl"

shared Squares totals[GROUP_SIZE];

void main() {
  find_chunk();
  int thread = int(gl_LocalInvocationID.x);
  Squares total = Squares(0);
  FOR_PACKETS(first) {
    T4 packet = load_packet(0, first);
    [[unroll]] for (int lane = 0; lane < 4; ++lane) total += squares_of(packet[lane]);
  }
  for (int reach = GROUP_SIZE / 2; reach > 0; reach /= 2) {
    totals[thread] = total;
    barrier();
    if (thread < reach) total += totals[thread + reach];
    barrier();
  }
  if (thread == 0 && chunk.size > 0) store_norms(row_word(), chunk.index, root_of(total));
}
