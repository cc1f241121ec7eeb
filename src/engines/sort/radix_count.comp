// Counts the digits of each chunk. A pass that STARTS_WORD first makes the words from the keys.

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
  if (!find_chunk()) return;
  int thread = local_thread();
  for (int digit = thread; digit < RADIX; digit += WORKGROUP_SIZE) histogram[digit] = 0;
  barrier();
  for (Index first = chunk_start + thread; first < chunk_end; first += TILE) {
    uint words[ITEMS];
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      words[k] = word_at(min(first + k * WORKGROUP_SIZE, chunk_end - 1));
    }
    [[unroll]] for (int k = 0; k < ITEMS; ++k) {
      Index place = first + k * WORKGROUP_SIZE;
      if (place >= chunk_end) continue;
      atomicAdd(histogram[digit_of(words[k])], 1u);
      if (STARTS_WORD == 1) store_words_at(row * args.extent + place, words[k]);
    }
  }
  barrier();
  for (int digit = thread; digit < RADIX; digit += WORKGROUP_SIZE) {
    store_counts_at(counts_of(chunk) + digit, histogram[digit]);
    add_sums_at(sums_of(chunk >> args.group_shift) + digit, histogram[digit]);
  }
}
