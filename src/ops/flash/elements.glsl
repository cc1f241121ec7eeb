// How a thread reaches its scores in a block, which is one cooperative matrix: BLOCK_ROWS rows of
// BLOCK_COLUMNS. Block (m, j) is the m-th of the subgroup's rows and the j-th of the tile.

#ifdef SUM_ELEMENTS
// The driver's layout is known, so nothing leaves the registers.
#define may_hold_for_any(condition) subgroupAny(condition)

#define EACH_IN_BLOCK(r, c) UNROLLED(r, BLOCK_ROWS) UNROLLED(c, BLOCK_COLUMNS)
#define in_block(scores, r, c) \
  scores[m * BLOCK_ROWS + (r)][(j * BLOCK_COLUMNS + (c)) / 4][(j * BLOCK_COLUMNS + (c)) % 4]
#define element_at(order, r, c) nibble(order, (r) * BLOCK_COLUMNS + (c))

void take_scores(Sum product, inout Scores scores, const int m, const int j) {
  EACH_IN_BLOCK(r, c) in_block(scores, r, c) = product[element_at(SUM_ELEMENTS, r, c)];
}

Held block_of(Scores weights, const int m, const int j) {
  Held block;
  EACH_IN_BLOCK(r, c) block[element_at(HELD_ELEMENTS, r, c)] = element_of(in_block(weights, r, c));
  return block;
}

Sum spread(PerRow factors, const int m) {
  Sum block;
  EACH_IN_BLOCK(r, c) block[element_at(SUM_ELEMENTS, r, c)] = factors[m * BLOCK_ROWS + r];
  return block;
}
#else
// Any layout will do if blocks pass through the subgroup's own lines of shared memory.
// The software driver makes all subgroups meet() together, so they must take the same branches.
#define may_hold_for_any(condition) true

#define BLOCK_FOURS (BLOCK_COLUMNS / 4)
#define STAGING_PITCH (MMA_SIZE / 4 + 2)
shared uvec4 staging[SUBGROUPS * MMA_SIZE * STAGING_PITCH];
shared uvec2 packed_staging[SUBGROUPS * MMA_SIZE * STAGING_PITCH];
#define OWN_STAGING (gl_SubgroupID * MMA_SIZE * STAGING_PITCH)
#define staged(f) (THREAD_DIV(LANES) * STAGING_PITCH + own_lane() * BLOCK_FOURS + (f))

void take_scores(Sum product, inout Scores scores, const int m, const int j) {
  meet();
  coopMatStore(product, staging, OWN_STAGING, STAGING_PITCH, BY_ROWS);
  meet();
  UNROLLED(f, BLOCK_FOURS) scores[m][j * BLOCK_FOURS + f] = uintBitsToFloat(staging[staged(f)]);
}

Held block_of(Scores weights, const int m, const int j) {
  meet();
  UNROLLED(f, BLOCK_FOURS) packed_staging[staged(f)] = pack_four(weights[m][j * BLOCK_FOURS + f]);
  meet();
  Held block;
  coopMatLoad(block, packed_staging, OWN_STAGING, STAGING_PITCH, BY_ROWS);
  return block;
}

Sum spread(PerRow factors, const int m) {
  meet();
  UNROLLED(f, BLOCK_FOURS) staging[staged(f)] = uvec4(floatBitsToUint(factors[m]));
  meet();
  Sum block;
  coopMatLoad(block, staging, OWN_STAGING, STAGING_PITCH, BY_ROWS);
  return block;
}
#endif
