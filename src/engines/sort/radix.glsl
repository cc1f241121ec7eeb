// What both launches of a radix sort's pass share; see radix.cpp.

#include "engines/scan/workgroup.glsl"
#include "engines/sort/keys.glsl"

#define RADIX (1 << DIGIT_BITS)
#define TILE (WORKGROUP_SIZE * ITEMS)

Index row, chunk, chunk_start, chunk_end;

// False if the workgroup has no chunk, or if the keys have turned out not to reach this pass.
bool find_chunk() {
  row = workgroup_index();
  chunk = peel(row, args.chunks[0]);
  chunk_start = chunk * args.chunk;
  chunk_end = min(chunk_start + args.chunk, args.extent);
  return row < args.rows && args.shift < key_bits();
}

int digit_of(uint word) { return int(word >> (args.shift & 31)) & (RADIX - 1); }

// Where the counts of a row's chunk start, and the sums of a group of them.
Index counts_of(Index chunk) { return (row * args.chunks[0].value + chunk) * RADIX; }
Index sums_of(Index group) { return (row * args.groups + group) * RADIX; }
