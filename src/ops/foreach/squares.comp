// The Euclidean norm of each chunk.

#include "glsl/squares.glsl"
#include "engines/elementwise/chunks.glsl"

shared Squares totals[WORKGROUP_SIZE];

void main() {
  find_chunk();
  int thread = int(gl_LocalInvocationID.x);
  Squares total = Squares(0);
  FOR_VECTORS(first) {
    T4 vector = load_vector(0, first);
    [[unroll]] for (int lane = 0; lane < 4; ++lane) total += squares_of(vector[lane]);
  }
  for (int reach = WORKGROUP_SIZE / 2; reach > 0; reach /= 2) {
    totals[thread] = total;
    barrier();
    if (thread < reach) total += totals[thread + reach];
    barrier();
  }
  if (thread == 0 && chunk.size > 0) store_norms(row_word(), chunk.index, root_of(total));
}
