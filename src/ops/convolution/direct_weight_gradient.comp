// A team sums TAP_ROWS x TAPS taps of LANES filters, over one chunk of the blocks of results.

#include "engines/reduce/team.glsl"
#include "engines/matrix/epilogue.glsl"
#include "ops/convolution/direct.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T4, PLUS)

// Four to a reduction.
#define FOURS ((TAP_ROWS * TAPS * LANES + 3) / 4)
T4 sums[FOURS];
#if LANES == 4
#define SUM(n) sums[n]
#else
#define SUM(n) sums[(n) / 4][(n) % 4]
#endif

Lanes load_factor(Index offset) {
#if GRAD_VECTOR
  return load4_grad_at(offset);
#else
  T4 four;
  [[unroll]] for (int lane = 0; lane < LANES; ++lane) {
    four[lane] = load_grad_at(offset + lane * grad_stride(1));
  }
  return Lanes(four);
#endif
}

void add_block(Index n, Index channel, Index source_channel, Index tap_y, Index tap_x) {
  Index y, x;
  if (FASTEST == 3) x = peel_block(n);
  y = peel(n, args.height[0]);
  if (FASTEST != 3) x = peel_block(n);
  Lanes factors[COLUMNS];
  bool exists[COLUMNS];
  [[unroll]] for (int j = 0; j < COLUMNS; ++j) {
    Index position = x + j * result_spacing();
    exists[j] = position < args.width;
    factors[j] = load_factor(offset_grad(n, channel, y, min(position, args.width - 1)));
  }
  Index plane = offset_source(n, source_channel, 0, 0);
  Index top = y * args.stride[0].value - args.padding[0] + tap_y * args.unit[0];
  Index left = x * args.stride[1].value - args.padding[1] + tap_x * args.unit[1];
  [[unroll]] for (int i = 0; i < TAP_ROWS; ++i) {
    Value values[VALUES];
    bool inside[VALUES];
    load_values(plane, top + i * args.unit[0], left, values, inside);
    [[unroll]] for (int j = 0; j < COLUMNS; ++j) {
      [[unroll]] for (int t = 0; t < TAPS; ++t) {
        Lanes sum = SUM(i * TAPS + t) + values[j * STEP + t] * factors[j];
        SUM(i * TAPS + t) = exists[j] ? sum : SUM(i * TAPS + t);
      }
    }
  }
}

// Whether the result, [1, source, y, x, channel], has NaN or infinity in these filters.
bool needs_mending(Index channel, Index member) {
  T total = 0;
#if MENDING
  [[unroll]] for (int n = 0; n < TAP_ROWS * TAPS * LANES; ++n) {
    total += load_result(0, member, n / TAPS % TAP_ROWS, n % TAPS, channel + n / (TAP_ROWS * TAPS));
  }
#endif
  return isnan(total) || isinf(total);
}

void main() {
  Index chunk = team_row(workgroup_index());
  Index channel, member, tap_y, tap_x;
  if (FASTEST == 1) channel = peel(chunk, args.shape[0]) * LANES;
  tap_x = peel(chunk, args.shape[3]) * TAPS;
  tap_y = peel(chunk, args.shape[2]) * TAP_ROWS;
  member = peel(chunk, args.shape[1]);
  if (FASTEST != 1) channel = peel(chunk, args.shape[0]) * LANES;
  Index source_channel = divide(channel, args.results_in_group[0]) * args.shape[1].value + member;
  bool in_range = chunk < args.chunks && (MENDING == 0 || needs_mending(channel, member));
  Index first_k = in_range ? chunk * args.chunk_depth : 0;
  Index end_k = in_range ? min(first_k + args.chunk_depth, args.depth) : 0;

  [[unroll]] for (int i = 0; i < FOURS; ++i) sums[i] = T4(0);
  for (Index k = first_k + team_lane(); k < end_k; k += team_size()) {
    add_block(k, channel, source_channel, tap_y, tap_x);
  }
  [[unroll]] for (int i = 0; i < FOURS; ++i) sums[i] = team_sum(sums[i]);
  if (!in_range || team_lane() != 0) return;

  [[unroll]] for (int i = 0; i < TAP_ROWS; ++i) {
    [[unroll]] for (int t = 0; t < TAPS; ++t) {
      Index row = (member * args.taps[0] + tap_y + i) * args.taps[1] + tap_x + t;
      if (tap_x + t >= args.taps[1]) continue;
#if LANES == 4
      emit4(chunk, row, channel, SUM(i * TAPS + t));
#else
      emit(chunk, row, channel, SUM(i * TAPS + t));
#endif
    }
  }
}
