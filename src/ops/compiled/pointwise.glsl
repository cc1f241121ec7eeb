// What every generated kernel starts with. T is double if the kernel has any, and otherwise float.

#include "glsl/operators.glsl"

// `first` is the first of a thread's LANES neighbouring elements.
#define FOR_SHARE for (Index first = thread_index() * LANES; first < args.rows; first = args.rows)
#define FOR_LANES [[unroll]] for (int lane = 0; lane < LANES; ++lane)

// Four neighbours. A tensor that the program has passed in may start anywhere.
#define LOAD4(name, Vector, i)                                                     \
  (ALIGNED == 1 ? load4_##name##_at(i)                                             \
                : Vector(load_##name##_at(i), load_##name##_at((i) + 1),           \
                         load_##name##_at((i) + 2), load_##name##_at((i) + 3)))
#define STORE4(name, i, values)                                  \
  if (ALIGNED == 1) store4_##name##_at(i, values);               \
  else FOR_LANES store_##name##_at((i) + lane, values[lane]);

// Sizes and offsets. The unsigned forms take nothing negative, and cost less.
#define DECLARE_INDEXING(Signed, Unsigned)                                                  \
  Signed unsigned_div(Signed a, Signed b) { return Signed(Unsigned(a) / Unsigned(b)); }     \
  Signed unsigned_mod(Signed a, Signed b) { return Signed(Unsigned(a) % Unsigned(b)); }     \
  Signed floor_div(Signed a, Signed b) {                                                    \
    a = b < 0 ? -a : a;                                                                     \
    return a < 0 ? ~unsigned_div(~a, abs(b)) : unsigned_div(a, abs(b));                     \
  }                                                                                         \
  Signed floor_mod(Signed a, Signed b) { return a - b * floor_div(a, b); }
DECLARE_INDEXING(int, uint)
DECLARE_INDEXING(int64_t, uint64_t)

#ifdef MAY_FAULT
// Once a check has failed, the thread follows no more indices.
bool sound = true;

void check(bool holds, int64_t value, int64_t limit) {
  if (sound && !holds) report_fault(value, limit);
  sound = sound && holds;
}

void check_index(int64_t index, int64_t size) { check(index >= 0 && index < size, index, size); }
#endif
