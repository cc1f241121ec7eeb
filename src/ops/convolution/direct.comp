// A thread computes ROWS results, one below the other, which share each weight that it loads.


// Where a tap of a result lies in the source along dimension d; false if nowhere.
bool locate(int d, Index position, Index tap, out Index found) {
#if TRANSPOSED
  Index reach = position + args.padding[d] - tap * args.dilation[d];
  found = divide(max(reach, 0), args.stride[d]);
  bool hits = found * args.stride[d].value == reach;
#else
  found = position * args.stride[d].value + tap * args.dilation[d] - args.padding[d];
  bool hits = found >= 0;
#endif
  return all(bvec2(hits, found < source_size(d + 2)));
}

void main() {
  Index n = thread_index();
#if CHANNELS_FASTEST
  Index channel = peel(n, args.shape[0]);
#endif
  Index x = peel(n, args.shape[2]);
  Index first_y = peel(n, args.shape[1]) * ROWS;
#if !CHANNELS_FASTEST
  Index channel = peel(n, args.shape[0]);
#endif
  if (n >= result_size(0)) return;
  Index group = channel;
  Index member = peel(group, args.results_in_group[0]);

  T sums[ROWS];
  [[unroll]] for (int r = 0; r < ROWS; ++r) {
    sums[r] = T(0);
  }
  for (Index c = 0; c < args.sources_in_group; ++c) {
    Index source_channel = group * args.sources_in_group + c;
    Index taps = TRANSPOSED != 0 ? offset_weight(source_channel, member, 0, 0)
                                 : offset_weight(channel, c, 0, 0);
    for (Index tap_y = 0; tap_y < weight_size(2); ++tap_y) {
      bool has_line[ROWS];
      Index lines[ROWS];
      [[unroll]] for (int r = 0; r < ROWS; ++r) {
        Index y;
        has_line[r] = locate(0, first_y + r, tap_y, y);
        lines[r] = offset_source(n, source_channel, has_line[r] ? y : 0, 0);
      }
      for (Index tap_x = 0; tap_x < weight_size(3); ++tap_x) {
        Index column;
        bool has_column = locate(1, x, tap_x, column);
        Index along = has_column ? column * source_stride(3) : 0;
        T factor = load_weight_at(taps + offset_weight(0, 0, tap_y, tap_x));
        // No branch around the load: that would keep the loads from overlapping.
        [[unroll]] for (int r = 0; r < ROWS; ++r) {
          T value = load_source_at(lines[r] + along);
          bool exists = all(bvec2(has_line[r], has_column));
          // Padding is zeros, which an infinite weight notices. A tap that misses adds nothing.
          sums[r] += TRANSPOSED != 0 ? mix(T(0), value * factor, exists)
                                     : mix(T(0), value, exists) * factor;
        }
      }
    }
  }

  [[unroll]] for (int r = 0; r < ROWS; ++r) {
#ifdef HAS_bias
    sums[r] += load_bias(channel);
#endif
    if (first_y + r < result_size(2)) {
      store_result(n, channel, first_y + r, x, sums[r]);
    }
  }
}
