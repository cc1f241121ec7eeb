// Dropout's mask is drawn again wherever it is needed. One draw gives 16 bits to each score of a
// block of 2 queries x 4 keys, so that it serves threads that walk along either.

#include "glsl/philox.glsl"

// A word for each key of the block that holds this score. `head` counts through all batches.
uvec4 draw_block(Index head, Index query, Index key) {
  uint64_t pair = uint64_t(head * ((DRAWN_QUERIES + 1) >> 1) + (query >> 1));
  return philox(pair * uint64_t((args.keys + 3) >> 2) + uint64_t(key >> 2));
}

// The second query of a block has the low half of a word, so that the first needs no shift.
vec4 kept_of(vec4 four, uvec4 words, ivec4 query_in_block) {
  uvec4 draws = words << (16 * query_in_block);
  bvec4 dropped = lessThanEqual(draws, uvec4(args.last_dropped));
  // A product, since a dropped NaN stays one.
  return four * mix(vec4(1), vec4(0), dropped);
}
