// The inner loop for every device. Both operands pass through shared memory in slices, so the room
// needed does not grow with the head. Eight lanes share four rows.

#define OWN_ROWS 4
#define THREAD gl_LocalInvocationID.x
#define own_column(f) (((f) * LANES + own_lane()) * 4)
#define HEAD_FOURS (HEAD / 4 / LANES)

void meet() { barrier(); }

// A slice of a product is this many fours deep.
#define DEPTH 8
// A thread's lines come in fours, so a gap after every fourth avoids bank conflicts.
#define line_start(line, fours_in_line) ((line) * (fours_in_line) + ((line) >> 2))
shared vec4 left[line_start(ROWS, TILE / 4)];
shared vec4 right[line_start(TILE, DEPTH)];

#define LEFT_LOADS (ROWS * DEPTH / WORKGROUP_SIZE)
#define RIGHT_LOADS (TILE * DEPTH / WORKGROUP_SIZE)
#define slice_line(p, fours) (THREAD_DIV(fours) + (p) * (WORKGROUP_SIZE / (fours)))
#define slice_place(p, fours) (line_start(slice_line(p, fours), fours) + THREAD_MOD(fours))

Rows held[2];
Rows coming[2];
Rows streamed[2];
vec4 sums[2][OWN_ROWS][HEAD_FOURS];

void hold(const int pair, Rows rows) { held[pair] = rows; }

void fetch_tiles(Rows scores, Rows values) {
  coming[SCORES] = scores;
  coming[VALUES] = values;
}

void publish_tiles() { streamed = coming; }

Scores multiply(const int pair) {
  Scores scores;
  EACH_FOUR(i, f) scores[i][f] = vec4(0);
  [[dont_unroll]] for (Index first = 0; first < held[pair].width; first += 4 * DEPTH) {
    Index feature = first + THREAD_MOD(DEPTH) * 4;
    vec4 lefts[LEFT_LOADS], rights[RIGHT_LOADS];
    UNROLLED(p, LEFT_LOADS) lefts[p] = load_four(held[pair], slice_line(p, DEPTH), feature);
    UNROLLED(p, RIGHT_LOADS) rights[p] = load_four(streamed[pair], slice_line(p, DEPTH), feature);
    barrier();
    UNROLLED(p, LEFT_LOADS) left[slice_place(p, DEPTH)] = lefts[p];
    UNROLLED(p, RIGHT_LOADS) right[slice_place(p, DEPTH)] = rights[p];
    barrier();
    [[dont_unroll]] for (int k = 0; k < DEPTH; ++k) {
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

void accumulate(const int sum, Scores weights, const int pair) {
  const int FOURS = HEAD / 4;
  const int LINES = TILE * DEPTH / FOURS;
  int own_weights = line_start(own_row(0), TILE / 4);
  barrier();
  EACH_FOUR(i, f) left[own_weights + i * (TILE / 4) + f * LANES + own_lane()] = weights[i][f];
  [[dont_unroll]] for (int first = 0; first < TILE; first += LINES) {
    vec4 rights[RIGHT_LOADS];
    UNROLLED(p, RIGHT_LOADS) {
      rights[p] = load_four(streamed[pair], first + slice_line(p, FOURS), THREAD_MOD(FOURS) * 4);
    }
    barrier();
    UNROLLED(p, RIGHT_LOADS) right[slice_place(p, FOURS)] = rights[p];
    barrier();
    [[dont_unroll]] for (int k = 0; k < LINES; k += 4) {
      vec4 a[OWN_ROWS];
      UNROLLED(i, OWN_ROWS) a[i] = left[own_weights + i * (TILE / 4) + ((first + k) >> 2)];
      UNROLLED(e, 4) UNROLLED(f, HEAD_FOURS) {
        vec4 b = right[line_start(k, FOURS) + e * FOURS + f * LANES + own_lane()];
        UNROLLED(i, OWN_ROWS) sums[sum][i][f] += a[i][e] * b;
      }
    }
  }
}

#define EACH_SUM(i, f) UNROLLED(i, OWN_ROWS) UNROLLED(f, HEAD_FOURS)

void clear_sums() { UNROLLED(sum, 2) EACH_SUM(i, f) sums[sum][i][f] = vec4(0); }

void rescale(const int sum, PerRow factors) { EACH_SUM(i, f) sums[sum][i][f] *= factors[i]; }

void emit(const int sum, Rows target, PerRow factors) {
  EACH_SUM(i, f) store_four(target, own_row(i), own_column(f), sums[sum][i][f] * factors[i]);
}
