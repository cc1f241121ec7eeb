// Takes tiles of an image, a gradient or filters to Winograd's points.

#include "ops/convolution/winograd.glsl"

// Only an image's tiles are as large as the points, since they overlap.
void transform(inout float line[MOST_POINTS], const int count, const int points) {
  if (count == points) {
    interpolate_transposed(line, points);
  } else {
    evaluate(line, count, points);
  }
}

void main() {
  Tile tile;
  if (!find_tile(tile)) return;
  bool has_image = tile.image < source_size(0);
  Index plane = offset_source(has_image ? tile.image : 0, tile.channel, 0, 0);

  float block[MOST_POINTS][MOST_POINTS];
  [[unroll]] for (int i = 0; i < HEIGHT; ++i) {
    [[unroll]] for (int j = 0; j < WIDTH; ++j) {
      Index y = tile.y + i - args.padding[0];
      Index x = tile.x + j - args.padding[1];
      // No branch around the load: that would keep the loads from overlapping.
      Index inside_y = clamp(y, Index(0), source_size(2) - 1);
      Index inside_x = clamp(x, Index(0), source_size(3) - 1);
      float value = load_source_at(plane + offset_source(0, 0, inside_y, inside_x));
      block[i][j] = mix(0.0, value, all(bvec3(has_image, y == inside_y, x == inside_x)));
    }
  }
  CHANGE_BLOCK(transform, block, HEIGHT, POINTS_X)
  [[unroll]] for (int i = 0; i < POINTS_Y; ++i) {
    [[unroll]] for (int j = 0; j < POINTS_X; ++j) {
      store_points_at(tile.offset + (i * POINTS_X + j) * points_stride(0), block[i][j]);
    }
  }
}
