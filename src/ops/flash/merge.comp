// Joins the chunks of a row; see softmax.glsl. TEAMS teams of LANES threads share them out.

#include "ops/flash/softmax.glsl"

shared vec4 team_sums[WORKGROUP_SIZE];
shared vec2 team_statistics[WORKGROUP_SIZE / LANES];

float maximum = T_LOWEST, total = 0;
vec4 sum = vec4(0);

void join(vec2 statistics, vec4 four) {
  float grown = max(maximum, statistics.x);
  vec2 factors = decay(vec2(maximum, statistics.x) - shift_of(grown));
  maximum = grown;
  total = total * factors.x + statistics.y * factors.y;
  sum = sum * factors.x + four * factors.y;
}

void main() {
  Index width = result_size(3), rows = result_size(0) * result_size(1) * result_size(2);
  Index wanted = thread_index() / (TEAMS * LANES), row = min(wanted, rows - 1);
  int slot = int(gl_LocalInvocationID.x / LANES), lane = int(gl_LocalInvocationID.x % LANES);
  int team = slot % TEAMS;
  Index feature = min(4 * lane, width - 4);

  for (Index first = team; first < args.chunks; first += 4 * TEAMS) {
    vec4 statistics[4], fours[4];
    [[unroll]] for (int i = 0; i < 4; ++i) {
      Index place = (row * args.chunks + min(first + i * TEAMS, args.chunks - 1)) * (width + 4);
      statistics[i] = load4_partials_at(place + width);
      fours[i] = load4_partials_at(place + feature);
    }
    [[unroll]] for (int i = 0; i < 4; ++i) {
      if (first + i * TEAMS < args.chunks) join(statistics[i].xy, fours[i]);
    }
  }
  team_sums[gl_LocalInvocationID.x] = sum;
  if (lane == 0) team_statistics[slot] = vec2(maximum, total);
  barrier();
  if (team > 0 || 4 * lane >= width || wanted >= rows) return;
  [[unroll]] for (int other = 1; other < TEAMS; ++other) {
    join(team_statistics[slot + other], team_sums[(slot + other) * LANES + lane]);
  }
  Index query = row % result_size(2), flat_head = row / result_size(2);
  Index head = flat_head % result_size(1), batch = flat_head / result_size(1);
  store4_result_at(offset_result(batch, head, query, feature), sum / divisor_of(total));
  if (lane == 0) store_logsumexp_at(row, logsumexp_of(maximum, total));
}
