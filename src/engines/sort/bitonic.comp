// Sorts rows that fit in a tile, which short ones share, with a bitonic network. A thread takes
// eight entries through three steps at a time. With a rank it gives only that element of a row.

#include "engines/sort/keys.glsl"
#include "engines/sort/target.glsl"
#ifdef HAS_rank
#include "engines/sort/bisect.glsl"
#include "engines/sort/rank.glsl"
#endif

// No two threads of a subgroup meet in one bank, whichever three bits their entries differ in.
#define SLOT(i) ((i) ^ (((i) >> 3) & 31))
shared T tile_keys[TILE];
// They break ties, which keeps the sort stable and the padding last.
shared uint tile_positions[TILE];

T keys[8];
uint positions[8];

bool follows(int a, int b) {
#if T_BITS == 32
  return packUint2x32(uvec2(positions[a], keys[a])) > packUint2x32(uvec2(positions[b], keys[b]));
#else
  return keys[a] > keys[b] || (keys[a] == keys[b] && positions[a] > positions[b]);
#endif
}

// Puts each two entries in order whose numbers differ in the bits of `mask`.
#define EXCHANGE(mask)                                     \
  [[unroll]] for (int low = 0; low < 8; ++low) {           \
    int high = low ^ mask;                                 \
    if (high < low) continue;                              \
    bool swaps = follows(low, high);                       \
    T key = keys[low];                                     \
    uint position = positions[low];                        \
    keys[low] = swaps ? keys[high] : key;                  \
    positions[low] = swaps ? positions[high] : position;   \
    keys[high] = swaps ? key : keys[high];                 \
    positions[high] = swaps ? position : positions[high];  \
  }

// Up to three of the steps that are `left` of merging runs into those of 2^level entries. A level's
// first step mirrors the upper half, so that every comparison points the same way.
void take_steps(int octet, int level, int left) {
  int shift = max(left - 3, 0), below = (1 << shift) - 1;
  int first = (octet & ~below) << 3 | (octet & below), mirror = left == level ? below : 0;
  int slots[8];
  [[unroll]] for (int k = 0; k < 8; ++k) {
    slots[k] = SLOT(k < 4 ? first : first ^ mirror) ^ SLOT(k << shift);
    keys[k] = tile_keys[slots[k]];
    positions[k] = tile_positions[slots[k]];
  }
  if (level <= 3) {  // the first three levels at once
    EXCHANGE(1)
    if (level >= 2) {
      EXCHANGE(3)
      EXCHANGE(1)
    }
  }
  if (level >= 3) {
    if (left == level) {
      EXCHANGE(7)
    } else if (left >= 3) {
      EXCHANGE(4)
    }
    if (left >= 2) EXCHANGE(2)
    EXCHANGE(1)
  }
  [[unroll]] for (int k = 0; k < 8; ++k) {
    tile_keys[slots[k]] = keys[k];
    tile_positions[slots[k]] = positions[k];
  }
}

// What an entry of the tile stands for; false if it is padding.
bool locate(int entry, out Index row, out int place) {
  row = workgroup_index() * (TILE >> args.levels) + (entry >> args.levels);
  place = entry & ((1 << args.levels) - 1);
  return row < args.rows && place < args.extent;
}

void main() {
  int thread = int(gl_LocalInvocationID.x), place;
  Index row;
  for (int first = thread; first < TILE; first += 8 * WORKGROUP_SIZE) {
    [[unroll]] for (int k = 0; k < 8; ++k) {
      bool inside = locate(first + k * WORKGROUP_SIZE, row, place);
      keys[k] = key_at(inside ? row * args.extent + place : 0) | (inside ? T(0) : ~T(0));
      positions[k] = place;
    }
    [[unroll]] for (int k = 0; k < 8; ++k) {
      tile_keys[SLOT(first + k * WORKGROUP_SIZE)] = keys[k];
      tile_positions[SLOT(first + k * WORKGROUP_SIZE)] = positions[k];
    }
  }
  barrier();

  for (int level = min(args.levels, 3); level <= args.levels; ++level) {
    for (int left = level; left > 0; left -= 3) {
      for (int octet = thread; octet < TILE / 8; octet += WORKGROUP_SIZE) {
        take_steps(octet, level, left);
      }
      barrier();
    }
  }

#ifdef HAS_rank
  for (int first = thread << args.levels; first < TILE; first += WORKGROUP_SIZE << args.levels) {
    if (!locate(first, row, place)) continue;
    BISECT(numbers, args.extent, !is_nan(tile_keys[SLOT(first + int(middle))]))
    int slot = SLOT(first + int(wanted_rank(args.extent - numbers)));
    deliver(row, 0, Index(tile_positions[slot]), tile_keys[slot], true);
  }
#else
  for (int entry = thread; entry < TILE; entry += WORKGROUP_SIZE) {
    if (!locate(entry, row, place)) continue;
    deliver(row, place, Index(tile_positions[SLOT(entry)]), tile_keys[SLOT(entry)], true);
  }
#endif
}
