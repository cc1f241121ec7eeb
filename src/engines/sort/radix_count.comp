// Counts the digits of each tile. A pass that STARTS_WORD first makes the words from the keys.

#include "glsl/atomics.glsl"
#include "engines/sort/radix.glsl"

shared uint histogram[RADIX];

uint word_at(Index place) {
  Index offset = row * args.extent + place;
#if STARTS_WORD
#ifdef HAS_order
  offset = row * args.extent + Index(load_order_at(offset));
#endif
  return uint(key_at(offset) >> args.shift);
#else
  return load_words_at(offset);
#endif
}

void main() {
  if (!find_tile()) return;
  int thread = local_thread();
  for (int digit = thread; digit < RADIX; digit += WORKGROUP_SIZE) histogram[digit] = 0;
  uint words[ITEMS];
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    words[k] = word_at(min(tile_start + thread + k * WORKGROUP_SIZE, args.extent - 1));
  }
  barrier();
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    Index place = tile_start + thread + k * WORKGROUP_SIZE;
    if (place >= args.extent) continue;
    atomicAdd(histogram[digit_of(words[k])], 1u);
    if (STARTS_WORD == 1) store_words_at(row * args.extent + place, words[k]);
  }
  barrier();
  for (int digit = thread; digit < RADIX; digit += WORKGROUP_SIZE) {
    uint count = histogram[digit];
    Node node = own_leaf();
    store_counts_at(counter_of(node, digit), count);
    while (node.width > 1 && count > 0) {
      node = parent_of(node);
      add_counts_at(counter_of(node, digit), count);
    }
  }
}
