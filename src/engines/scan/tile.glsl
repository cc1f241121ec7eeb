// Moves a scan's tile between memory and the threads. Where a thread's items are aligned VECTORS,
// it moves them itself. Otherwise they pass through shared memory, so that neighbouring threads
// touch neighbouring addresses.

// The thread's line, and how many the tile has.
Index slice, column, slices, columns;
bool has_line;
// The tile's offset, and its length along the lines.
Index corner;
int rows;

void find_line(Index slices_left, Index columns_left) {
  slices = slices_left, columns = columns_left;
  slice = thread >> args.team_shift;
  column = peel(slice, args.width[0]);
  has_line = slice < slices && column < columns;
}

#if VECTORS
Index own_offset() { return corner + slice * rows + member * ITEMS; }
int own_count() { return has_line ? rows - member * ITEMS : 0; }

void load_tile(Index offset, int tile_rows, out T values[ITEMS]) {
  corner = offset, rows = tile_rows;
  [[unroll]] for (int k = 0; k < ITEMS; k += 4) {
    T4 four = as_T4(load4_source_at(k < own_count() ? own_offset() + k : corner));
    [[unroll]] for (int lane = 0; lane < 4; ++lane) values[k + lane] = four[lane];
  }
  barrier();  // for the last tile's prefixes
}

#ifdef HAS_target
void store_tile(Total results[ITEMS]) {
  [[unroll]] for (int k = 0; k < ITEMS; k += 4) {
    T4 four;
    [[unroll]] for (int lane = 0; lane < 4; ++lane) four[lane] = value_of(results[k + lane]);
    if (k + 4 <= own_count()) {
      store4_target_at(own_offset() + k, four);
    } else {
      [[unroll]] for (int lane = 0; lane < 3; ++lane) {
        if (k + lane < own_count()) store_target_at(own_offset() + k + lane, four[lane]);
      }
    }
  }
}
#endif

#else
#define TILE (WORKGROUP_SIZE * ITEMS)
#define SLOT(i) ((i) + ((i) >> 5))
shared T tile[SLOT(TILE)];
#ifdef HAS_positions
shared Index tile_positions[SLOT(TILE)];
#endif

// Where the entries that this thread moves start in memory, and the end of those that exist.
Index moved;
int filled;

int slot_of(int item) {
  int entry = int((slice * rows + member * ITEMS + item) * args.width[0].value + column);
  return SLOT(min(entry, TILE - 1));
}

void load_tile(Index offset, int tile_rows, out T values[ITEMS]) {
  corner = offset, rows = tile_rows;
  // A tile as wide as the tensor is one stretch of memory. Any other width divides the workgroup.
  Index moved_row = thread, moved_column = peel(moved_row, args.width[0]);
  moved = corner + moved_row * args.inner + moved_column;
  filled = moved_column < columns ? int(slices * args.width[0].value) * rows : 0;
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    bool inside = thread + k * WORKGROUP_SIZE < filled;
    values[k] = as_T(load_source_at(inside ? moved + k * args.step : corner));
  }
  [[unroll]] for (int k = 0; k < ITEMS; ++k) tile[SLOT(thread + k * WORKGROUP_SIZE)] = values[k];
  barrier();
  [[unroll]] for (int k = 0; k < ITEMS; ++k) values[k] = tile[slot_of(k)];
}

#ifdef HAS_target
void store_tile(Total results[ITEMS]) {
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    if (!has_line || member * ITEMS + k >= rows) continue;
    tile[slot_of(k)] = value_of(results[k]);
#ifdef HAS_positions
    tile_positions[slot_of(k)] = Index(results[k].position);
#endif
  }
  barrier();
  [[unroll]] for (int k = 0; k < ITEMS; ++k) {
    int entry = thread + k * WORKGROUP_SIZE;
    if (entry >= filled) continue;
    store_target_at(moved + k * args.step, tile[SLOT(entry)]);
#ifdef HAS_positions
    store_positions_at(moved + k * args.step, tile_positions[SLOT(entry)]);
#endif
  }
}
#endif
#endif
