// A convolution, or its transpose by flipped filters [source of the group, y, x, result channel].

#include "ops/convolution/direct.glsl"

// The first tap of a result that meets the source along axis d, and where it does.
Index find_first_tap(int d, Index position, out Index start) {
#if UPSAMPLES
  for (Index tap = 0; tap < min(args.tap_step[d], filters_size(d + 1)); ++tap) {
    Index reach = position + tap * args.dilation[d] - args.padding[d];
    start = sign(reach) * divide(abs(reach), args.stride[d]);
    if (start * args.stride[d].value == reach) return tap;
  }
  return filters_size(d + 1);
#else
  start = position * args.stride[d].value - args.padding[d];
  return 0;
#endif
}

#define tap_step(d) (UPSAMPLES != 0 ? args.tap_step[d] : 1)

Lanes sums[COLUMNS];

// Adds the products of one line of the source with up to TAPS taps.
void add_line(Index plane, Index y, Index x, Index taps, Index first_tap) {
  Lanes factors[TAPS];
  bool has_tap[TAPS];
  [[unroll]] for (int t = 0; t < TAPS; ++t) {
    Index tap = first_tap + t * tap_step(1);
    has_tap[t] = WHOLE_TAPS != 0 || tap < filters_size(2);
    factors[t] = load_lanes(filters, taps + (has_tap[t] ? tap : 0) * filters_stride(2));
  }
  Value values[VALUES];
  bool inside[VALUES];
  load_values(plane, y, x, values, inside);
  [[unroll]] for (int t = 0; t < TAPS; ++t) {
    [[unroll]] for (int j = 0; j < COLUMNS; ++j) {
      // Padding is zeros, which an infinite weight notices. In a transpose it adds nothing.
      bool counts = all(bvec2(has_tap[t], TRANSPOSED == 0 || inside[j * STEP + t]));
      Lanes sum = sums[j] + values[j * STEP + t] * factors[t];
      sums[j] = counts ? sum : sums[j];
    }
  }
}

void store_sums(Index n, Index channel, Index y, Index first_x) {
  [[unroll]] for (int j = 0; j < COLUMNS; ++j) {
    Index x = first_x + j * result_spacing();
    if (x >= result_size(3)) return;
    Index offset = offset_result(n, channel, y, x);
#if RESULT_VECTOR && LANES == 4
    store4_result_at(offset, sums[j]);
#elif RESULT_VECTOR
    if (j % 4 == 0) store4_result_at(offset, T4(sums[j], sums[j + 1], sums[j + 2], sums[j + 3]));
#else
    [[unroll]] for (int lane = 0; lane < LANES; ++lane) {
      store_result_at(offset + lane * result_stride(1), T4(sums[j])[lane]);
    }
#endif
  }
}

void main() {
  Index n = thread_index();
  Index channel, y, x;
  if (FASTEST == 1) channel = peel(n, args.shape[0]) * LANES;
  if (FASTEST == 3) x = peel_block(n);
  y = peel(n, args.shape[1]);
  if (FASTEST != 3) x = peel_block(n);
  if (FASTEST != 1) channel = peel(n, args.shape[0]) * LANES;
  if (n >= result_size(0)) return;
  Index first_source = divide(channel, args.results_in_group[0]) * filters_size(0);

  T4 bias = T4(0);
#ifdef HAS_bias
  [[unroll]] for (int lane = 0; lane < LANES; ++lane) bias[lane] = load_bias(channel + lane);
#endif
  [[unroll]] for (int j = 0; j < COLUMNS; ++j) sums[j] = Lanes(bias);

  Index top, left;
  Index first_tap_y = find_first_tap(0, y, top);
  for (Index tap_x = find_first_tap(1, x, left); tap_x < filters_size(2);
       tap_x += TAPS * tap_step(1), left += TAPS * args.unit[1]) {
    for (Index c = 0; c < filters_size(0); ++c) {
      Index plane = offset_source(n, first_source + c, 0, 0);
      for (Index tap_y = first_tap_y, line = top; tap_y < filters_size(1);
           tap_y += tap_step(0), line += args.unit[0]) {
        add_line(plane, line, left, offset_filters(c, tap_y, 0, channel), tap_x);
      }
    }
  }
  store_sums(n, channel, y, x);
}
