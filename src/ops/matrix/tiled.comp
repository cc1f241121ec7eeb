// A workgroup computes one tile of the product, over one chunk of k.

// Unsigned, so that the compiler knows that dividing it is a shift.
#define THREAD_DIV(n) int(gl_LocalInvocationID.x / uint(n))
#define THREAD_MOD(n) int(gl_LocalInvocationID.x % uint(n))

#include "ops/matrix/epilogue.glsl"
#include "ops/matrix/loaders.glsl"
#ifdef SIDE
#include "ops/matrix/cooperative.glsl"
#else
#include "ops/matrix/fma.glsl"
#endif

#define OWN(name) a_##name
#define ROWS args.rows
#define TILE_ROWS TILE_M
#define ALONG_K A_ALONG_K
#define VECTOR A_VECTOR
#include "ops/matrix/fetch.glsl"

#define OWN(name) b_##name
#define ROWS args.columns
#define TILE_ROWS TILE_N
#define ALONG_K B_ALONG_K
#define VECTOR B_VECTOR
#include "ops/matrix/fetch.glsl"

// Tiles are taken column by column in bands of rows, so that those in flight share the cache.
const Index BAND = 8;

void main() {
  Index group = group_index();
  Index tiles_m = (args.rows + TILE_M - 1) / TILE_M;
  Index tiles_n = (args.columns + TILE_N - 1) / TILE_N;
  Index slice = group / (tiles_m * tiles_n);
  Index tile = group - slice * tiles_m * tiles_n;
  Index chunk = slice / args.batches;
  Index band_start = tile / (BAND * tiles_n) * BAND;
  Index band_height = min(BAND, tiles_m - band_start);
  Index in_band = tile - band_start * tiles_n;
  Index first_row = (band_start + in_band % band_height) * TILE_M;
  Index first_column = in_band / band_height * TILE_N;
  Index first_k = chunk * args.chunk_depth;
  Index end_k = min(first_k + args.chunk_depth, args.depth);

  a_start(slice - chunk * args.batches, first_row);
  b_start(slice - chunk * args.batches, first_column);
  clear_sums();
  a_fetch(first_k, end_k);
  b_fetch(first_k, end_k);
  for (Index k = first_k; k < end_k; k += TILE_K) {
    a_publish();
    b_publish();
    barrier();
    // The next tiles arrive while these are multiplied.
    a_fetch(k + TILE_K, end_k);
    b_fetch(k + TILE_K, end_k);
    multiply_tiles();
    barrier();
  }
  emit_sums(slice, first_row, first_column);
}
