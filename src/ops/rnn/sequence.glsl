// A workgroup has ROWS samples by UNITS hidden units of one direction, and each of its first
// ROWS * UNITS threads owns one such cell. See recurrence.h for the routes.

#include "ops/rnn/gates.glsl"

#define IS_LSTM (GATES == 4)
// The blocks of a saved row that follow its four gates.
#define OLD_HIDDEN 4
#define OLD_MEMORY 5

// Each direction has its own tensors. An absent one has the address 0.
#define OWN(name) uint64_t(direction == 0 ? args.name[0] : args.name[1])

int thread;
Index direction, first_row, first_unit, row, unit;
bool owns_cell;

// False for the whole of a workgroup that has nothing to do.
bool find_tile() {
  thread = int(gl_LocalInvocationID.x);
  direction = workgroup_index();
  first_unit = peel(direction, args.tiles[1]) * UNITS;
  first_row = peel(direction, args.tiles[0]) * ROWS;
  row = first_row + thread / UNITS;
  unit = first_unit + thread % UNITS;
  owns_cell = thread < ROWS * UNITS && row < args.batch && unit < args.hidden;
  return direction < args.directions;
}

Index time_of(Index step) { return direction == 0 ? step : args.steps - 1 - step; }

// Where a time's lines begin. In a packed sequence only the first rows have one.
Index first_line(Index time) {
#ifdef HAS_starts
  return Index(load_i64(OWN(starts), time) - load_i64(OWN(starts), 0));
#else
  return time * args.batch;
#endif
}

bool has_line(Index time) { return owns_cell && row < first_line(time + 1) - first_line(time); }

Index column(int block) { return block * args.hidden + unit; }

T load_or_zero(uint64_t address, Index offset) {
  return address != 0 ? load_T(address, offset) : T(0);
}

// Four neighbours, of which only the first `count` may exist.
T4 load_vector(uint64_t address, Index offset, Index count) {
#if VECTOR
  return load4_T(address, offset);
#else
  T4 values = T4(0);
  [[unroll]] for (int e = 0; e < 4; ++e) {
    if (e < count) values[e] = load_T(address, offset + e);
  }
  return values;
#endif
}

// A vector of one of the tile's rows. Those past the matrix repeat its last one, and go unused.
T4 load_row(uint64_t address, Index rows, Index stride, int tile_row, Index k, Index depth) {
  return load_vector(address, min(first_row + tile_row, rows - 1) * stride + k, depth - k);
}

#if RESIDENT
// What a step hands to the next: the hidden state, or the gradients of the gates.
shared T handed[GATES * UNITS];

T4 load_handed(Index k, Index depth) {
  T4 values = T4(0);
  [[unroll]] for (int e = 0; e < 4; ++e) {
    if (VECTOR == 1 || k + e < depth) values[e] = handed[int(k) + e];
  }
  return values;
}
#endif
