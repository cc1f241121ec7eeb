// Attention for few queries, at the speed at which keys and values can be read. A workgroup takes a
// chunk of the keys for ROWS queries of the heads that share them. Its threads form teams of LANES,
// each thread with one vector of features, and each team keeps a running softmax of its own keys.

#include "ops/flash/softmax.glsl"
#ifdef HAS_mask
#include "ops/flash/mask.glsl"
#endif

#define EACH(i, count) [[unroll]] for (int i = 0; i < (count); ++i)
#define TEAMS (WORKGROUP_SIZE / LANES)
#define THREAD int(gl_LocalInvocationID.x)
#define TEAM int(gl_LocalInvocationID.x / uint(LANES))
#define LANE int(gl_LocalInvocationID.x % uint(LANES))
// A team takes four keys in a step.
#define own_key(step_start, e) ((step_start) + (e) * TEAMS + TEAM)

#ifdef DTYPE_f32
#define FOURS 1
#define four_of(vector, f) uintBitsToFloat(vector)
#else
#define FOURS 2
#ifdef DTYPE_bf16
#define two_of(word) uintBitsToFloat(uvec2((word) << 16, (word) & 0xffff0000u))
#else
#define two_of(word) vec2(DECODE_F16((word) & 0xffffu), DECODE_F16((word) >> 16))
#endif
#define four_of(vector, f) vec4(two_of(vector[2 * (f)]), two_of(vector[2 * (f) + 1]))
#endif
#define FEATURE (LANE * 4 * FOURS)

// Four numbers for each row that each thread passes to others. A gap avoids bank conflicts.
#define passed_at(number, team, lane) ((number) * (WORKGROUP_SIZE + 1) + (team) * LANES + (lane))
shared float passed[passed_at(4 * ROWS, 0, 0)];
shared float team_scores[TEAMS * ROWS * 4];

void pass(const int r, vec4 four) { EACH(e, 4) passed[passed_at(4 * r + e, TEAM, LANE)] = four[e]; }

Index batch, key_head, first_row, chunk;
// Rows past the last repeat it.
#define ALL_ROWS (args.heads_per_key * args.queries)
#define row_of(r) min(first_row + (r), ALL_ROWS - 1)
#define head_of(r) (key_head * args.heads_per_key + row_of(r) / args.queries)
#define query_of(r) (row_of(r) % args.queries)

// The keys of the chunk.
Index first, end;

#define FETCH(vectors, tensor, width, step_start)                                            \
  EACH(e, 4) {                                                                               \
    vectors[e] = uvec4(0);                                                                   \
    if (own_key(step_start, e) < end && FEATURE < width) {                                   \
      vectors[e] = load_constant_bits(                                                       \
          args.tensor, offset_##tensor(batch, key_head, own_key(step_start, e), 0) + FEATURE, \
          4 / FOURS);                                                                        \
    }                                                                                        \
  }

#ifdef HAS_mask
shared int first_visible, end_visible;

// A cache that is mostly empty is mostly not read.
void skip_hidden_ends() {
  int length = int(end - first);
  if (THREAD == 0) {
    first_visible = length;
    end_visible = 0;
  }
  barrier();
  Index lines[ROWS];
  EACH(r, ROWS) lines[r] = offset_mask(batch, head_of(r), query_of(r), first);
  ivec2 visible = ivec2(length, 0);
  for (int start = THREAD; start < length; start += 4 * WORKGROUP_SIZE) {
    EACH(e, 4) EACH(r, ROWS) {
      int key = min(start + e * WORKGROUP_SIZE, length - 1);
      bool seen = bias_of(load_mask_at(lines[r] + key * mask_stride(3))) != T_LOWEST;
      visible = seen ? ivec2(min(visible.x, key), max(visible.y, key + 1)) : visible;
    }
  }
  atomicMin(first_visible, visible.x);
  atomicMax(end_visible, visible.y);
  barrier();
  end = first + end_visible;
  first += first_visible;
}
#endif

vec4 sums[ROWS][FOURS];
float maxima[ROWS], totals[ROWS];

// The lanes share out the scores of a step.
#define OWN_SCORES ((4 * ROWS + LANES - 1) / LANES)
#define own_score(n) min(LANE + (n) * LANES, 4 * ROWS - 1)

void attend_to_chunk() {
  uvec4 keys[4], values[4];
  FETCH(keys, key, args.key_width, first)
  FETCH(values, value, args.value_width, first)
  vec4 queries[ROWS][FOURS];
  EACH(r, ROWS) {
    maxima[r] = T_LOWEST;
    totals[r] = 0;
    EACH(f, FOURS) {
      sums[r][f] = queries[r][f] = vec4(0);
      Index place = offset_query(batch, head_of(r), query_of(r), 0) + FEATURE + 4 * f;
      if (FEATURE < args.key_width) queries[r][f] = load4_query_at(place);
    }
  }
  Index last_keys[OWN_SCORES], mask_lines[OWN_SCORES];
  EACH(n, OWN_SCORES) {
    last_keys[n] = CAUSAL != 0 ? min(end - 1, query_of(own_score(n) >> 2)) : end - 1;
#ifdef HAS_mask
    mask_lines[n] = offset_mask(batch, head_of(own_score(n) >> 2), query_of(own_score(n) >> 2), 0);
#endif
  }

  [[dont_unroll]] for (Index start = first; start < end; start += 4 * TEAMS) {
    float biases[OWN_SCORES];
    EACH(n, OWN_SCORES) {
      biases[n] = 0;
#ifdef HAS_mask
      Index key = min(own_key(start, own_score(n) & 3), end - 1);
      biases[n] = bias_of(load_mask_at(mask_lines[n] + key * mask_stride(3)));
#endif
    }
    EACH(r, ROWS) {
      vec4 products = vec4(0);
      EACH(e, 4) EACH(f, FOURS) EACH(d, 4) products[e] += queries[r][f][d] * four_of(keys[e], f)[d];
      pass(r, products);
    }
    FETCH(keys, key, args.key_width, start + 4 * TEAMS)
    barrier();
    EACH(n, OWN_SCORES) {
      int e = own_score(n) & 3;
      float product = 0;
      EACH(lane, LANES) product += passed[passed_at(own_score(n), TEAM, lane)];
      float score = own_key(start, e) > last_keys[n] ? T_LOWEST : product * args.scale + biases[n];
      if (LANE + n * LANES < 4 * ROWS) team_scores[TEAM * ROWS * 4 + own_score(n)] = score;
    }
    barrier();
    EACH(r, ROWS) {
      vec4 scores;
      EACH(e, 4) scores[e] = team_scores[(TEAM * ROWS + r) * 4 + e];
      float grown = max(max(maxima[r], scores.x), max(scores.y, max(scores.z, scores.w)));
      float factor = decay(maxima[r] - shift_of(grown));
      vec4 weights = decay(scores - shift_of(grown));
      maxima[r] = grown;
      totals[r] = totals[r] * factor + (weights.x + weights.y) + (weights.z + weights.w);
      EACH(f, FOURS) {
        sums[r][f] *= factor;
        EACH(e, 4) sums[r][f] += weights[e] * four_of(values[e], f);
      }
    }
    FETCH(values, value, args.value_width, start + 4 * TEAMS)
  }
}

void emit(int r, int feature, vec4 four, float maximum, float total) {
  if (first_row + r >= ALL_ROWS || feature >= args.value_width) return;
#ifdef HAS_partials
  Index place = offset_partials(batch, head_of(r), query_of(r), chunk, 0);
  store4_partials_at(place + feature, four);
  if (feature == 0) store4_partials_at(place + args.value_width, vec4(maximum, total, 0, 0));
#else
  store4_result_at(offset_result(batch, head_of(r), query_of(r), 0) + feature,
                   four / divisor_of(total));
  Index row = (batch * args.heads + head_of(r)) * args.queries + query_of(r);
  if (feature == 0) store_logsumexp_at(row, logsumexp_of(maximum, total));
#endif
}

void merge_teams() {
  barrier();
  if (LANE == 0) {
    EACH(r, ROWS) {
      team_scores[(TEAM * ROWS + r) * 4] = maxima[r];
      team_scores[(TEAM * ROWS + r) * 4 + 1] = totals[r];
    }
  }
  EACH(f, FOURS) {
    barrier();
    EACH(r, ROWS) pass(r, sums[r][f]);
    barrier();
    for (int r = TEAM; r < ROWS; r += TEAMS) {
      float maximum = T_LOWEST, total = 0;
      vec4 four = vec4(0);
      EACH(team, TEAMS) maximum = max(maximum, team_scores[(team * ROWS + r) * 4]);
      EACH(team, TEAMS) {
        float factor = decay(team_scores[(team * ROWS + r) * 4] - shift_of(maximum));
        total += factor * team_scores[(team * ROWS + r) * 4 + 1];
        EACH(e, 4) four[e] += factor * passed[passed_at(4 * r + e, team, LANE)];
      }
      emit(r, FEATURE + 4 * f, four, maximum, total);
    }
  }
}

void main() {
  Index strips = (ALL_ROWS + ROWS - 1) / ROWS, key_heads = args.heads / args.heads_per_key;
  Index index = workgroup_index();
  first_row = index % strips * ROWS;
  index /= strips;
  chunk = index % args.chunks;
  index /= args.chunks;
  key_head = index % key_heads;
  batch = index / key_heads;
  if (batch >= args.batches) return;
  first = chunk * args.chunk_keys;
  end = min(first + args.chunk_keys, args.keys);
#ifdef HAS_mask
  skip_hidden_ends();
#endif
  attend_to_chunk();
  merge_teams();
}
