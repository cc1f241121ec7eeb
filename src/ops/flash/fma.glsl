// The inner loop for every device. Both operands pass through shared memory in slices, so the room
// needed does not grow with the head. Eight lanes share four rows.

#define THREAD gl_LocalInvocationID.x
#define may_hold_for_any(condition) true

const float ROUNDING_EXPONENT = 0;

#if UNROLL_SLICES
#define ALONG_SLICE [[unroll]]
#else
#define ALONG_SLICE [[dont_unroll]]
#endif

shared float lane_values[ROWS * LANES];

void combine_lanes(inout PerRow values, const bool largest) {
  barrier();
  UNROLLED(i, OWN_ROWS) lane_values[i * WORKGROUP_SIZE + THREAD] = values[i];
  barrier();
  UNROLLED(i, OWN_ROWS) {
    int first = i * WORKGROUP_SIZE + int(THREAD) - own_lane() * LANE_STRIDE;
    values[i] = lane_values[first];
    UNROLLED(lane, LANES - 1) {
      float other = lane_values[first + (lane + 1) * LANE_STRIDE];
      values[i] = largest ? max(values[i], other) : values[i] + other;
    }
  }
}

// A slice of a product is this many fours deep, and as many threads load a line together.
#define DEPTH 8
#define LINES_AT_ONCE (WORKGROUP_SIZE / DEPTH)
#define slice_line(p) (THREAD_DIV(DEPTH) + (p) * LINES_AT_ONCE)
// A thread's lines come in fours, so a gap after every fourth avoids bank conflicts.
#define line_start(line, fours_in_line) ((line) * (fours_in_line) + ((line) >> 2))
#define slice_place(p, fours_in_line) (line_start(slice_line(p), fours_in_line) + THREAD_MOD(DEPTH))
#define EACH_SUM_FOUR(f) UP_TO(f, sum_width(pair) / 4 / LANES, SUM_FOURS)
#define SUM_FOURS (WIDEST_SUM / 4 / LANES)
// A slice of a sum has this many lines.
#define SUM_LINES larger(LINES_AT_ONCE, WIDEST_SUM > 64 ? TILE / 4 : TILE / 2)
shared vec4 left[line_start(ROWS, TILE / 4)];
shared vec4 right[larger(line_start(TILE, DEPTH), line_start(SUM_LINES, WIDEST_SUM / 4))];

Rows held[2];
Rows coming[2];
Rows streamed[2];
vec4 sums[2][OWN_ROWS][SUM_FOURS];

void hold(const int pair, Rows rows) { held[pair] = rows; }
void fetch(const int pair, Rows rows) { coming[pair] = rows; }
void publish(const int pair) { streamed[pair] = coming[pair]; }

bool has_rows() { return own_row(0) < held[SCORES].count; }

Scores multiply(const int pair) {
  Scores scores;
  EACH_FOUR(i, f) scores[i][f] = vec4(0);
  [[dont_unroll]] for (Index first = 0; first < held[pair].width; first += 4 * DEPTH) {
    Index feature = first + THREAD_MOD(DEPTH) * 4;
    vec4 lefts[ROWS / LINES_AT_ONCE], rights[TILE / LINES_AT_ONCE];
    UNROLLED(p, lefts.length()) lefts[p] = load_four(held[pair], slice_line(p), feature);
    UNROLLED(p, rights.length()) rights[p] = load_four(streamed[pair], slice_line(p), feature);
    barrier();
    UNROLLED(p, lefts.length()) left[slice_place(p, DEPTH)] = lefts[p];
    UNROLLED(p, rights.length()) right[slice_place(p, DEPTH)] = rights[p];
    barrier();
    if (has_rows()) ALONG_SLICE for (int k = 0; k < DEPTH; ++k) {
      vec4 a[OWN_ROWS];
      UNROLLED(i, OWN_ROWS) a[i] = left[line_start(own_row(0), DEPTH) + i * DEPTH + k];
      UNROLLED(f, OWN_FOURS) UNROLLED(e, 4) {
        vec4 b = right[line_start(own_column(f), DEPTH) + e * DEPTH + k];
        UNROLLED(i, OWN_ROWS) UNROLLED(d, 4) scores[i][f][e] += a[i][d] * b[d];
      }
    }
  }
  return scores;
}

void accumulate(const int pair, Scores weights) {
  int fours = sum_width(pair) / 4;
  int own_weights = line_start(own_row(0), TILE / 4);
  int lines = int(min(TILE, streamed[pair].count));
  barrier();
  EACH_FOUR(i, f) left[own_weights + i * (TILE / 4) + f * LANES + own_lane()] = weights[i][f];
  [[dont_unroll]] for (int first = 0; first < lines; first += SUM_LINES) {
    vec4 rights[SUM_LINES / LINES_AT_ONCE][SUM_FOURS];
    UNROLLED(p, rights.length()) EACH_SUM_FOUR(f) {
      rights[p][f] = load_four(streamed[pair], first + slice_line(p),
                               sum_start(pair) + (f * DEPTH + THREAD_MOD(DEPTH)) * 4);
    }
    barrier();
    UNROLLED(p, rights.length()) EACH_SUM_FOUR(f) {
      right[slice_place(p, fours) + f * DEPTH] = rights[p][f];
    }
    barrier();
    if (has_rows()) ALONG_SLICE for (int k = 0; k < SUM_LINES; k += 4) {
      vec4 a[OWN_ROWS];
      UNROLLED(i, OWN_ROWS) a[i] = left[own_weights + i * (TILE / 4) + ((first + k) >> 2)];
      UNROLLED(e, 4) EACH_SUM_FOUR(f) {
        vec4 b = right[line_start(k, fours) + e * fours + f * LANES + own_lane()];
        UNROLLED(i, OWN_ROWS) sums[pair][i][f] += a[i][e] * b;
      }
    }
  }
}

#define EACH_SUM(i, f) UNROLLED(i, OWN_ROWS) EACH_SUM_FOUR(f)

void clear_sums() { UNROLLED(pair, 2) EACH_SUM(i, f) sums[pair][i][f] = vec4(0); }

void rescale(const int pair, PerRow factors) { EACH_SUM(i, f) sums[pair][i][f] *= factors[i]; }

void emit(const int pair, Rows target, PerRow factors) {
  target = own_slice(target, pair);
  EACH_SUM(i, f) store_four(target, own_row(i), own_column(f), sums[pair][i][f] * factors[i]);
}
