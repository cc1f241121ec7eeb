// Copies tiles whose fastest dimension is 1 in the source and 0 in the target.

shared T tile[TILE][TILE + 1];  // the extra column avoids bank conflicts

void main() {
  Index across = (target_size(0) + TILE - 1) / TILE;
  Index down = (target_size(1) + TILE - 1) / TILE;
  Index first0 = workgroup_index() % across * TILE;
  Index first1 = workgroup_index() / across % down * TILE;
  Index batch = workgroup_index() / across / down;
  if (batch >= target_size(2)) return;

  int fast = int(gl_LocalInvocationID.x) % TILE;
  [[unroll]] for (int pass = 0; pass < TILE * TILE; pass += WORKGROUP_SIZE) {
    int slow = (pass + int(gl_LocalInvocationID.x)) / TILE;
    if (first0 + slow < target_size(0) && first1 + fast < target_size(1)) {
      tile[slow][fast] = load_source(first0 + slow, first1 + fast, batch);
    }
  }
  barrier();
  [[unroll]] for (int pass = 0; pass < TILE * TILE; pass += WORKGROUP_SIZE) {
    int slow = (pass + int(gl_LocalInvocationID.x)) / TILE;
    if (first0 + fast < target_size(0) && first1 + slow < target_size(1)) {
      store_target(first0 + fast, first1 + slow, batch, tile[fast][slow]);
    }
  }
}
