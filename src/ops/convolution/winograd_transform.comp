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
  float block[MOST_POINTS][MOST_POINTS];
  [[unroll]] for (int i = 0; i < HEIGHT; ++i) {
    [[unroll]] for (int j = 0; j < WIDTH; ++j) {
      bool inside;
      block[i][j] = load_padded(tile.image, tile.channel, tile.y + i, tile.x + j, inside);
    }
  }
  CHANGE_BLOCK(transform, block, HEIGHT, POINTS_X)
  [[unroll]] for (int i = 0; i < POINTS_Y; ++i) {
    [[unroll]] for (int j = 0; j < POINTS_X; ++j) {
      store_points_at(tile.offset + (i * POINTS_X + j) * points_stride(0), block[i][j]);
    }
  }
}
