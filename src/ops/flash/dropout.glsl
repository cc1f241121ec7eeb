// Dropout's mask is drawn again wherever it is needed. One draw gives 16 bits to each score of a
// block of 2 queries x 4 keys, so that it serves threads that walk along either.

#include "glsl/philox.glsl"

// A word for each key of the block that holds this score. `head` counts through all batches.
uvec4 draw_block(Index head, Index query, Index key) {
  uint64_t pair = uint64_t(head * ((args.queries + 1) >> 1) + (query >> 1));
  return philox(pair * uint64_t((args.keys + 3) >> 2) + uint64_t(key >> 2));
}

vec4 dropout_factors(uvec4 words, ivec4 query_in_block) {
  uvec4 draws = (words >> (16 * query_in_block)) & 0xffffu;
  return mix(vec4(args.kept_scale), vec4(0), lessThan(draws, uvec4(args.drop_below)));
}
