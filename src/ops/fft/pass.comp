// One pass of Stockham's transform along the middle dimension of [outer, position, inner]. It
// merges each POINTS transforms of length PASS_SPAN into one. The points of one such merge are a
// line, and a workgroup takes LINES of them through up to four stages, in shared memory.

#include "ops/fft/roots.glsl"
#include "ops/fft/packing.glsl"

#ifdef HAS_span
#define PASS_SPAN args.span[0].value
#else
#define PASS_SPAN 1
#endif

#if RADIX_0 < POINTS || UNPACKS
// A gap after every 16 spreads a stage's strided stores over the banks.
shared T tile[LINES * POINTS + LINES * POINTS / 16];
#define TILE(line, point) tile[place_of(line, point)]
uint place_of(int line, int point) {
  uint n = SOURCE_ACROSS != 0 ? point * LINES + line : line * POINTS + point;
  return n + n / 16;
}
#endif

struct Line {
  bool exists;
  Index outer, inner;  // of the last line, for one past the end
  Index first;         // its first position in the source
  Index k;             // its position in the transforms that it merges
};

Line find_line(int line) {
  Line at;
  Index index = workgroup_index() * LINES + line;
  at.exists = index < args.lines;
  at.outer = min(index, args.lines - 1);
  at.inner = peel(at.outer, args.shape[1]);
  at.first = peel(at.outer, args.shape[0]);
#ifdef HAS_span
  Index merged = at.first;
  at.k = peel(merged, args.span[0]);
#else
  at.k = 0;
#endif
  return at;
}

T source_at(Line at, Index position) {
  Index stored = position;
  Real imaginary_sign = args.source_sign;
#ifdef HAS_hermitian_length
  stored = min(position, args.hermitian_length - position);
  if (stored < position) imaginary_sign = -imaginary_sign;
  if (stored >= source_size(1)) return T(0);
#endif
  T value = as_T(load_source(at.outer, stored, at.inner));
  value.y *= imaginary_sign;
#ifdef HAS_hermitian_length
  if (stored == 0 || 2 * stored == args.hermitian_length) value.y = 0;
#endif
  return value;
}

T fetch(Line at, int point) {
  Index position = at.first + point * args.shape[0].value;
#ifdef HAS_source_weights
  if (position >= args.source_length) return T(0);
#endif
  T value = source_at(at, position);
#if PACKS
  T mirrored = source_at(at, args.hermitian_length / 2 - position);
  exchange(value, mirrored, position, args.hermitian_length / 2);
#endif
#ifdef HAS_source_weights
  value = math_mul(value, load_source_weights_at(position));
#endif
  return value;
}

void put(Line at, int point, T value) {
  Index position = (at.first - at.k) * POINTS + at.k + point * PASS_SPAN;
  if (!at.exists || position >= args.kept) return;
#ifdef HAS_target_weights
  value = math_mul(value, load_target_weights_at(position));
#endif
  store_target(at.outer, position, at.inner, value * T(args.scale, args.scale * args.target_sign));
}

#define NAMED(name) name##_0
#define RADIX RADIX_0
#define SPAN 1
#include "ops/fft/stage.glsl"

#if RADIX_1 > 1
#define NAMED(name) name##_1
#define RADIX RADIX_1
#define SPAN RADIX_0
#include "ops/fft/stage.glsl"
#else
void stage_1() {}
#endif

#if RADIX_2 > 1
#define NAMED(name) name##_2
#define RADIX RADIX_2
#define SPAN (RADIX_0 * RADIX_1)
#include "ops/fft/stage.glsl"
#else
void stage_2() {}
#endif

#if RADIX_3 > 1
#define NAMED(name) name##_3
#define RADIX RADIX_3
#define SPAN (RADIX_0 * RADIX_1 * RADIX_2)
#include "ops/fft/stage.glsl"
#else
void stage_3() {}
#endif

void main() {
  stage_0();
  stage_1();
  stage_2();
  stage_3();
#if UNPACKS
  const uint PAIRS = POINTS / 2 + 1;
  barrier();
  for (uint item = gl_LocalInvocationID.x; item < LINES * PAIRS; item += WORKGROUP_SIZE) {
    int line = int(item / PAIRS), k = int(item % PAIRS);
    T low = TILE(line, k), high = TILE(line, k == 0 ? 0 : POINTS - k);
    unpack(low, high, k, POINTS);
    Line at = find_line(line);
    put(at, k, low);
    put(at, POINTS - k, high);
  }
#endif
}
