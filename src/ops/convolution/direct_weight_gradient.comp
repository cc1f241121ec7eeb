// A team sums a block of one filter's taps, over one chunk of the samples and pixels.

#include "engines/reduce/team.glsl"
#include "engines/matrix/epilogue.glsl"

#define PLUS(x, y) ((x) + (y))
DECLARE_TEAM_REDUCTION(team_sum, T4, PLUS)

void main() {
  Index chunk = team_row(workgroup_index());
  Index channel = peel(chunk, args.blocks[0]);
  Index member = peel(chunk, args.blocks[1]);
  Index first_tap_y = peel(chunk, args.blocks[2]) * BLOCK_HEIGHT;
  Index first_tap_x = peel(chunk, args.blocks[3]) * BLOCK_WIDTH;
  Index image_channel = divide(channel, args.results_in_group[0]) * args.blocks[1].value + member;
  bool in_range = chunk < args.chunks;
  Index first_k = in_range ? chunk * args.chunk_depth : 0;
  Index end_k = in_range ? min(first_k + args.chunk_depth, args.depth) : 0;

  T4 sums[BLOCK_HEIGHT];
  [[unroll]] for (int i = 0; i < BLOCK_HEIGHT; ++i) {
    sums[i] = T4(0);
  }
  for (Index k = first_k + team_lane(); k < end_k; k += team_size()) {
    Index n = k;
    Index pixel_x = peel(n, args.pixels[1]);
    Index pixel_y = peel(n, args.pixels[0]);
    T factor = load_grad(n, channel, pixel_y, pixel_x);
    Index top = pixel_y * args.stride[0].value - args.padding[0];
    Index left = pixel_x * args.stride[1].value - args.padding[1];
    [[unroll]] for (int i = 0; i < BLOCK_HEIGHT; ++i) {
      [[unroll]] for (int j = 0; j < BLOCK_WIDTH; ++j) {
        Index y = top + (first_tap_y + i) * args.dilation[0];
        Index x = left + (first_tap_x + j) * args.dilation[1];
        // No branch around the load: that would keep the loads from overlapping.
        Index inside_y = clamp(y, Index(0), image_size(2) - 1);
        Index inside_x = clamp(x, Index(0), image_size(3) - 1);
        T value = load_image(n, image_channel, inside_y, inside_x);
        sums[i][j] += mix(T(0), value, all(bvec2(y == inside_y, x == inside_x))) * factor;
      }
    }
  }

  [[unroll]] for (int i = 0; i < BLOCK_HEIGHT; ++i) {
    T4 total = team_sum(sums[i]);
    bool has_row = in_range && first_tap_y + i < args.height;
    for (int j = team_lane(); has_row && j < BLOCK_WIDTH; j += team_size()) {
      emit(chunk * args.blocks[0].value + channel, member * args.height + first_tap_y + i,
           first_tap_x + j, total[j]);
    }
  }
}
