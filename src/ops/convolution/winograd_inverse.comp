// Takes the products at Winograd's points back to tiles of the convolution of `source` by `filters`.

#include "ops/convolution/winograd.glsl"

float plain_sum(Tile tile, Index y, Index x) {
  Index image = SWAPPED != 0 ? tile.channel : tile.image;
  Index channel = SWAPPED != 0 ? tile.image : tile.channel;
  float sum = 0;
  // Stopping at NaN keeps a diverged model from running slowly.
  for (Index c = 0; c < filters_size(1) && !isnan(sum); ++c) {
    for (Index i = 0; i < filters_size(2); ++i) {
      for (Index j = 0; j < filters_size(3); ++j) {
        Index source_y = y + i - args.padding[0];
        Index source_x = x + j - args.padding[1];
        bool inside = min(source_y, source_x) >= 0 && source_y < source_size(2) &&
                      source_x < source_size(3);
        float value = inside ? load_source(image, c, source_y, source_x) : 0;
        if (inside || PADS_WITH_ZEROS != 0) sum += value * load_filters(channel, c, i, j);
      }
    }
  }
  return sum;
}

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

  // NaN and infinity spread over a whole tile, which is then done again without the transforms.
  if (isnan(total) || isinf(total)) {
    [[dont_unroll]] for (int n = 0; n < height * width; ++n) {
      int i = n / width, j = n % width;
      put(i, j, plain_sum(tile, tile.y + i, tile.x + j) + bias);
    }
  }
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
