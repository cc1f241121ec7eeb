// Winograd's F(3, 3) and F(4, 3) along one axis: a convolution as a product of polynomials, which
// are multiplied at 5 or 6 points. In order, those are a, -a, b, -b, infinity and 0.
// A tile is HEIGHT x WIDTH, and has POINTS_Y x POINTS_X points.

const int MOST_POINTS = 6;

// (a, b), chosen to magnify the rounding errors of the products least.
vec2 pairs_of(const int points) { return points == 6 ? vec2(2 / 3.0, 1.5) : vec2(0.375, 1.25); }

// A polynomial's values at the points, from its 3 or 4 coefficients: for filters and gradients.
void evaluate(inout float v[MOST_POINTS], const int count, const int points) {
  vec2 p = pairs_of(points);
  vec2 even = v[0] + p * p * v[2];
  vec2 odd = count == 4 ? p * (v[1] + p * p * v[3]) : p * v[1];
  v = float[](even.x + odd.x, even.x - odd.x, even.y + odd.y, even.y - odd.y, v[count - 1], v[0]);
}

// The transpose of evaluate(): for the products.
void evaluate_transposed(inout float v[MOST_POINTS], const int count, const int points) {
  vec2 p = pairs_of(points);
  vec2 even = vec2(v[0] + v[1], v[2] + v[3]);
  vec2 odd = p * vec2(v[0] - v[1], v[2] - v[3]);
  v[0] = points == 6 ? even.x + even.y + v[5] : even.x + even.y;
  v[1] = odd.x + odd.y;
  v[2] = dot(p * p, even);
  v[3] = dot(p * p, odd);
  v[count - 1] += v[4];
}

// The transpose of Lagrange's interpolation from the points: for images.
void interpolate_transposed(inout float v[MOST_POINTS], const int points) {
  vec2 p = pairs_of(points);
  vec2 s = p * p;
  // With 0 among the points, the other points' polynomials have a factor x.
  int first = points - 5;
  vec2 scale = 1 / (2 * (points == 6 ? s : p) * (s - s.yx));
  vec2 low = scale * p * (v[first + 2] - s.yx * v[first]);
  vec2 high = scale * (v[first + 3] - s.yx * v[first + 1]);
  vec2 opposite = points == 6 ? high - low : low - high;
  float infinity = s.x * s.y * v[first] - (s.x + s.y) * v[first + 2] + v[first + 4];
  float zero = v[0] + (v[4] - (s.x + s.y) * v[2]) * (1 / (s.x * s.y));
  v = float[](high.x + low.x, opposite.x, high.y + low.y, opposite.y, infinity, zero);
}

// Applies `change(line, count, points)` to the first rows of a block, and then to its columns.
#define CHANGE_BLOCK(change, block, rows, columns)                            \
  [[unroll]] for (int i = 0; i < rows; ++i) change(block[i], WIDTH, POINTS_X); \
  [[unroll]] for (int j = 0; j < columns; ++j) {                              \
    float line[MOST_POINTS];                                                  \
    [[unroll]] for (int i = 0; i < MOST_POINTS; ++i) line[i] = block[i][j];   \
    change(line, HEIGHT, POINTS_Y);                                           \
    [[unroll]] for (int i = 0; i < MOST_POINTS; ++i) block[i][j] = line[i];   \
  }

// A thread takes one channel of one tile. `points` is [point, tile of this chunk, channel].
struct Tile {
  Index offset;  // in `points`
  Index image;   // past the last for a tile that only pads the chunk
  Index channel;
  Index y;
  Index x;
};

bool find_tile(out Tile tile) {
  Index slow = thread_index();
  Index fast = peel(slow, args.lanes[0]);
  Index number = CHANNELS_FASTEST != 0 ? slow : fast;
  tile.channel = CHANNELS_FASTEST != 0 ? fast : slow;
  tile.offset = offset_points(0, number, tile.channel);
  tile.image = args.first_tile + number;
  tile.x = peel(tile.image, args.tiles[1]) * args.step[1];
  tile.y = peel(tile.image, args.tiles[0]) * args.step[0];
  return number < points_size(1) && tile.channel < points_size(2);
}

#ifdef HAS_source
// By a position in the padded image.
float load_padded(Index image, Index channel, Index y, Index x, out bool inside) {
  y -= args.padding[0];
  x -= args.padding[1];
  // No branch around the load: that would keep the loads from overlapping.
  Index inside_y = clamp(y, Index(0), source_size(2) - 1);
  Index inside_x = clamp(x, Index(0), source_size(3) - 1);
  float value = load_source(min(image, source_size(0) - 1), channel, inside_y, inside_x);
  inside = all(bvec3(image < source_size(0), y == inside_y, x == inside_x));
  return inside ? value : 0;
}
#endif
