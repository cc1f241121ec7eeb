// A thread transposes a block of 4 x COLUMNS in its registers, and moves it as vectors.
// Dimension 1 is the fastest in the source, and dimension 0 in the target.

void main() {
  // Neighbouring threads spread over both dimensions, so that both sides are coalesced.
  Index batch = thread_index();
  Index lane = peel(batch, args.blocks[0]);
  Index column = peel(batch, args.blocks[1]) * COLUMNS;
  Index row = (peel(batch, args.blocks[2]) * args.blocks[0].value + lane) * 4;
  if (batch >= target_size(2) || row >= target_size(0)) return;

  T4 vectors[COLUMNS];
  [[unroll]] for (int v = 0; v < COLUMNS; ++v) {
    vectors[v] = load4_source_at(offset_source(row, column, batch) + v * args.pitch);
  }
  [[unroll]] for (int j = 0; j < COLUMNS; ++j) {
    T4 vector;
    [[unroll]] for (int i = 0; i < 4; ++i) {
      vector[i] = vectors[(i * COLUMNS + j) / 4][(i * COLUMNS + j) % 4];
    }
    store4_target_at(offset_target(row, column + j, batch), vector);
  }
}
