// A thread transposes a block of ROWS x COLUMNS in its registers, and moves it as vectors of WIDTH.
// Dimension 1 is the fastest in the source, and dimension 0 in the target.

#if WIDTH == 8
// 16-bit elements, as bits.
DECLARE_REFERENCE(Eight, uvec4, 16)
#define Vector uvec4
#define load_vector(i) load_constant_bits(args.source, i, 2)
#define store_vector(i, vector) ELEMENT(Eight, args.target, i, 2) = vector
#define element_of(vector, e) (vector[(e) / 2] >> (e) % 2 * 16 & 0xffffu)
#define set_element(vector, e, value) vector[e / 2] |= value << e % 2 * 16
#else
#define Vector T4
#define load_vector load4_source_at
#define store_vector store4_target_at
#define element_of(vector, e) vector[e]
#define set_element(vector, e, value) vector[e] = value
#endif

#define VECTORS (ROWS * COLUMNS / WIDTH)

void main() {
  // Neighbouring threads spread over both dimensions, so that both sides are coalesced.
  Index batch = thread_index();
  Index lane = peel(batch, args.blocks[0]);
  Index column = peel(batch, args.blocks[1]) * COLUMNS;
  Index row = (peel(batch, args.blocks[2]) * args.blocks[0].value + lane) * ROWS;
  if (batch >= target_size(2) || row >= target_size(0)) return;

  Vector vectors[VECTORS];
  [[unroll]] for (int v = 0; v < VECTORS; ++v) {
    vectors[v] = load_vector(offset_source(row, column, batch) + v * args.pitch[0]);
  }
  [[unroll]] for (int v = 0; v < VECTORS; ++v) {
    Vector vector = Vector(0);
    [[unroll]] for (int e = 0; e < WIDTH; ++e) {
      int place = (v * WIDTH + e) % ROWS * COLUMNS + (v * WIDTH + e) / ROWS;
      set_element(vector, e, element_of(vectors[place / WIDTH], place % WIDTH));
    }
    store_vector(offset_target(row, column, batch) + v * args.pitch[1], vector);
  }
}
