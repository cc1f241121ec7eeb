// Takes the products at Winograd's points back to tiles of the result. If there is a `source`, that
// is its convolution by `filters`.

#include "ops/convolution/winograd.glsl"

#ifdef HAS_source
float plain_sum(Tile tile, Index y, Index x) {
  float sum = 0;
  // Stopping at NaN keeps a diverged model from running slowly.
  for (Index c = 0; c < source_size(1) && !isnan(sum); ++c) {
    [[unroll]] for (int tap = 0; tap < 9; ++tap) {
      bool inside;
      float value = load_padded(tile.image, c, y + tap / 3, x + tap % 3, inside);
      float term = value * load_filters(tile.channel, c, tap / 3, tap % 3);
      sum += inside || PADS_WITH_ZEROS != 0 ? term : 0;
    }
  }
  return sum;
}
#endif

#if STAGED
// A thread's own stores would each fill a fraction of a cache line, so neighbours share them out.
shared float staged[WORKGROUP_SIZE * HEIGHT * WIDTH];
shared Index corners[WORKGROUP_SIZE];
shared int extents[WORKGROUP_SIZE];  // 8 * height + width
#define put(i, j, value) staged[(gl_LocalInvocationID.x * HEIGHT + i) * WIDTH + j] = value
#else
#define put(i, j, value) store_result_at(corner + offset_result(0, 0, i, j), value)
#endif

void transform_back(Tile tile, Index corner, int height, int width) {
  float block[MOST_POINTS][MOST_POINTS];
  [[unroll]] for (int i = 0; i < POINTS_Y; ++i) {
    [[unroll]] for (int j = 0; j < POINTS_X; ++j) {
      block[i][j] = load_points_at(tile.offset + (i * POINTS_X + j) * points_stride(0));
    }
  }
  CHANGE_BLOCK(evaluate_transposed, block, POINTS_Y, WIDTH)

#ifdef HAS_bias
  float bias = load_bias(tile.channel);
#else
  const float bias = 0;
#endif
  float total = 0;
  [[unroll]] for (int i = 0; i < HEIGHT; ++i) {
    [[unroll]] for (int j = 0; j < WIDTH; ++j) {
      total += block[i][j];
      if (VECTOR == 0 && i < height && j < width) put(i, j, block[i][j] + bias);
    }
    if (VECTOR != 0 && i < height) {
      store4_result_at(corner + i * result_stride(2),
                       vec4(block[i][0], block[i][1], block[i][2], block[i][3]) + bias);
    }
  }

#ifdef HAS_source
  // NaN and infinity spread over a whole tile, which is then done again without the transforms.
  if (isnan(total) || isinf(total)) {
    [[dont_unroll]] for (int n = 0; n < height * width; ++n) {
      int i = n / width, j = n % width;
      put(i, j, plain_sum(tile, tile.y + i, tile.x + j) + bias);
    }
  }
#endif
}

void main() {
  Tile tile;
  bool exists = find_tile(tile) && tile.image < result_size(0);
  Index corner = offset_result(tile.image, tile.channel, tile.y, tile.x);
  int height = int(min(result_size(2) - tile.y, HEIGHT));
  int width = int(min(result_size(3) - tile.x, WIDTH));
  if (exists) transform_back(tile, corner, height, width);
#if STAGED
  corners[gl_LocalInvocationID.x] = corner;
  extents[gl_LocalInvocationID.x] = exists ? 8 * height + width : 0;
  barrier();
  [[unroll]] for (uint pass = 0; pass < HEIGHT * WIDTH; ++pass) {
    uint n = pass * WORKGROUP_SIZE + gl_LocalInvocationID.x;
    uint owner = n / (HEIGHT * WIDTH);
    int i = int(n / WIDTH % HEIGHT), j = int(n % WIDTH);
    if (all(lessThan(ivec2(i, j), ivec2(extents[owner] >> 3, extents[owner] & 7)))) {
      store_result_at(corners[owner] + offset_result(0, 0, i, j), staged[n]);
    }
  }
#endif
}
