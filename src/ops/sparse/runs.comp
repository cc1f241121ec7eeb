// A thread combines LANES columns of one chunk of the terms, run by run. Its first and last runs
// may go on in other chunks, so those are carried to a next, shorter launch.

#include "glsl/fault.glsl"
#if NEEDS_MATH
#include "glsl/math.glsl"
#endif

#if LANES == 4
#define Lanes T4
#define LANE(lanes, e) lanes[e]
#define load_lanes(tensor, row) as_T4(load4_##tensor##_at(offset_##tensor(row, column)))
#define store_lanes(tensor, row, v) store4_##tensor##_at(offset_##tensor(row, column), v)
#else
#define Lanes T
#define LANE(lanes, e) lanes
#define load_lanes(tensor, row) as_T(load_##tensor(row, column))
#define store_lanes(tensor, row, v) store_##tensor(row, column, v)
#endif

Index column;

T combine(T a, T b) { return COMBINE; }

bool is_inside(int64_t index, Index size) {
  bool inside = uint64_t(index) < uint64_t(size);
  if (!inside) report_fault(index, size);
  return inside;
}

Lanes term(Index entry) {
#ifdef HAS_picks
  int64_t pick = load_picks(entry);
  Lanes value = is_inside(pick, source_size(0)) ? load_lanes(source, pick) : Lanes(0);
#else
  Lanes value = load_lanes(source, entry);
#endif
#ifdef HAS_weights
  T weight = load_weights(entry);
  [[unroll]] for (int e = 0; e < LANES; ++e) LANE(value, e) = math_mul(weight, LANE(value, e));
#endif
  return value;
}

// A run that may not be whole has a slot among the carried ones.
void finish(int64_t key, Lanes total, Index slot) {
#ifdef HAS_carried
  if (slot >= 0) {
    if (column == 0) store_carried_keys_at(slot, key);
    store_lanes(carried, slot, total);
    return;
  }
#endif
  if (is_inside(key, target_size(0))) store_lanes(target, key, total);
}

void main() {
  Index chunk = thread_index();
  column = LANES * peel(chunk, args.threads[0]);
  if (int64_t(chunk) * args.chunk >= keys_size(0)) return;
  Index first = chunk * args.chunk, end = min(first + args.chunk, keys_size(0)), slot = 2 * chunk;
  int64_t key = load_keys(first);
  Lanes total = term(first);
  for (Index at = first + 1; at < end; at += LOADS) {
    int64_t keys[LOADS];
    Lanes terms[LOADS];
    [[unroll]] for (int i = 0; i < LOADS; ++i) {
      keys[i] = load_keys(min(at + i, end - 1));
      terms[i] = term(min(at + i, end - 1));
    }
    [[unroll]] for (int i = 0; i < LOADS; ++i) {
      if (keys[i] != key) {
        finish(key, total, slot);
        key = keys[i], total = terms[i], slot = -1;
      } else if (at + i < end) {
        [[unroll]] for (int e = 0; e < LANES; ++e) {
          LANE(total, e) = combine(LANE(total, e), LANE(terms[i], e));
        }
      }
    }
  }
  finish(key, total, slot < 0 ? 2 * chunk + 1 : slot);
#ifdef HAS_carried
  if (slot >= 0) finish(key, Lanes(args.nothing), slot + 1);
#endif
}
