// The sum of the squares of each chunk.

#include "ops/foreach/rows.glsl"

shared T totals[GROUP_SIZE];

void main() {
  find_chunk();
  int thread = int(gl_LocalInvocationID.x);
  T total = 0;
  FOR_PACKETS(first) {
    T4 packet = load_packet(0, first);
    total += dot(packet, packet);
  }
  for (int reach = GROUP_SIZE / 2; reach > 0; reach /= 2) {
    totals[thread] = total;
    barrier();
    if (thread < reach) total += totals[thread + reach];
    barrier();
  }
  if (thread == 0 && chunk.size > 0) store_sums(row_word(), chunk.index, total);
}
