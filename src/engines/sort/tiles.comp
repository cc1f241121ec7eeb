// Sorts each span of a row with a bitonic network. Short rows share a workgroup's tile.

#if T_BITS == 64
#define Key uint64_t
#define BITS_OF doubleBitsToUint64
#define INFINITY_BITS 0x7ff0000000000000ul
#else
#define Key uint
#define BITS_OF floatBitsToUint
#define INFINITY_BITS 0x7f800000u
#endif
#define TOP_BIT (Key(1) << (T_BITS - 1))

// No float arithmetic, which would take subnormals for zero.
Key key_of(T value) {
#if T_IS_FLOATING
  Key bits = BITS_OF(value), size = bits & ~TOP_BIT;
  if (size > INFINITY_BITS) return ~Key(0);
  return bits == size ? TOP_BIT + size : TOP_BIT - size;
#elif defined(DTYPE_u32) || defined(DTYPE_u64)
  return value;
#else
  return Key(value) ^ TOP_BIT;
#endif
}

shared Key tile_keys[TILE];
// Places within the span. They break ties, which keeps the sort stable and the padding last.
shared int tile_places[TILE];

void put_in_order(int low, int high) {
  Key low_key = tile_keys[low], high_key = tile_keys[high];
  int low_place = tile_places[low], high_place = tile_places[high];
  if (low_key > high_key || (low_key == high_key && low_place > high_place)) {
    tile_keys[low] = high_key;
    tile_keys[high] = low_key;
    tile_places[low] = high_place;
    tile_places[high] = low_place;
  }
}

// What a slot of the tile stands for; false if it is padding.
bool locate(int slot, out Index row, out Index run, out int place) {
  row = workgroup_index() * (TILE >> args.span_shift) + (slot >> args.span_shift);
  run = peel(row, args.runs_per_row[0]);
  place = slot & ((1 << args.span_shift) - 1);
  return row < source_size(0) && (run << args.span_shift) + place < source_size(1);
}

void main() {
  int thread = int(gl_LocalInvocationID.x), span = 1 << args.span_shift;
  Index row, run;
  int place;
  for (int slot = thread; slot < TILE; slot += WORKGROUP_SIZE) {
    Key key = ~Key(0);
    if (locate(slot, row, run, place)) {
      key = key_of(load_source(row, run * span + place));
      if (args.descending == 1) key = ~key;
    }
    tile_keys[slot] = key;
    tile_places[slot] = place;
  }

  for (int size = 2; size <= span; size *= 2) {
    for (int reach = size / 2; reach > 0; reach /= 2) {
      barrier();
      // The first step mirrors the upper half, so that every comparison points the same way.
      int partner = reach == size / 2 ? size - 1 : reach;
      for (int pair = thread; pair < TILE / 2; pair += WORKGROUP_SIZE) {
        int low = 2 * pair - (pair & (reach - 1));
        put_in_order(low, low ^ partner);
      }
    }
  }
  barrier();

  for (int slot = thread; slot < TILE; slot += WORKGROUP_SIZE) {
    if (!locate(slot, row, run, place) || place >= args.kept) continue;
    store_positions(row, run * args.kept + place, run * span + tile_places[slot]);
#ifdef HAS_keys
    store_keys(row, run * args.kept + place, tile_keys[slot]);
#endif
  }
}
