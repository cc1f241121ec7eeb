#include "ops/matrix/product.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <bit>

#include "backend/current_device.h"
#include "backend/dtypes.h"
#include "ops/matrix/launches.h"
#include "ops/reduce/team.h"

namespace torch_vk::ops {
namespace {

/// Whether neighbours along `first` lie closer in memory than those along `second`.
bool is_faster(const View& view, int64_t first, int64_t second) {
  const auto moves = [&](int64_t dim) { return view.sizes[dim] > 1 && view.strides[dim] != 0; };
  return moves(first) && (!moves(second) || view.strides[first] < view.strides[second]);
}

/// Merges the dimensions from `first` to `last` inclusive where the strides allow.
View merged(View view, int64_t first, int64_t last) {
  for (int64_t dim = last - 1; dim >= first; --dim) {
    const int64_t inner = dim + 1;
    if (view.sizes[inner] == 1) {
      view.strides[inner] = view.strides[dim];
    } else if (view.sizes[dim] != 1 &&
               view.strides[dim] != view.sizes[inner] * view.strides[inner]) {
      continue;
    }
    view.sizes[inner] *= view.sizes[dim];
    view.sizes.erase(view.sizes.begin() + dim);
    view.strides.erase(view.strides.begin() + dim);
  }
  return view;
}

/// How an operand's tiles are read.
struct Fetch {
  bool along_k;
  bool vector;
};

/// Of a matrix [batch, line, k...].
Fetch fetch_of(const View& matrix, int64_t width) {
  const View view = merged(matrix, 2, matrix.rank() - 1);
  const int64_t last = view.rank() - 1;
  const bool along_k = is_faster(view, last, 1);
  return {.along_k = along_k, .vector = view.is_vectorizable(along_k ? last : 1, width)};
}

/// Whether each patch is just its own pixel.
bool is_pointwise(const Window& window, const View& image) {
  for (size_t dim = 0; dim < window.taps.size(); ++dim) {
    if (window.taps[dim] != 1 || window.stride[dim] != 1 || window.origin[dim] != 0 ||
        window.pixels[dim] != image.sizes[dim + 2]) {
      return false;
    }
  }
  return true;
}

Fetch fetch_of_a(const Product& product, int64_t width) {
  const auto& window = product.window;
  if (!window) {
    return fetch_of(product.a, width);
  }
  const View image = merged(product.a, 2, product.a.rank() - 2);
  const int64_t channel = image.rank() - 1;
  const bool along_channels = is_faster(image, channel, channel - 1);
  return {.along_k = along_channels == window->pixels_are_rows,
          .vector = along_channels ? image.is_vectorizable(channel, width)
                                   : is_pointwise(*window, product.a) &&
                                         image.is_vectorizable(channel - 1, width)};
}

void bind_operands(Launch& launch, const Product& product, const ProductShape& shape, Split split) {
  const View flat = merged(product.b, 2, product.b.rank() - 1);
  const bool spread = flat.rank() > 3;
  launch.define("B_IS_SPREAD", static_cast<int64_t>(spread))
      .input("a", product.a, Describe::Strides)
      .input("b", spread ? product.b : flat, Describe::Strides)
      .index("depth", shape.depth)
      .index("chunks", split.chunks)
      .index("chunk_depth", split.chunk_depth);
  if (const auto& window = product.window) {
    const int64_t rank = product.a.rank() - 3;
    View::Extents taps(window->taps.begin() + 1, window->taps.end());
    taps.push_back(product.a.sizes.back());
    launch.define("WINDOW_RANK", rank)
        .define("PIXELS_ARE_ROWS", static_cast<int64_t>(window->pixels_are_rows))
        .indices("image_sizes", at::IntArrayRef(product.a.sizes).slice(2, rank))
        .divisors("pixels", window->pixels)
        .divisors("taps", taps)
        .indices("stride", window->stride)
        .indices("origin", window->origin)
        .indices("dilation", window->dilation);
  }
}

void multiply_directly(const Product& product, const Epilogue& epilogue,
                       const ProductShape& shape) {
  const gpu::Capabilities& capabilities = current_device().capabilities();
  const Fetch longer =
      shape.rows >= shape.columns ? fetch_of_a(product, 1) : fetch_of(product.b, 1);
  const bool strided = !longer.along_k;
  const Teams unsplit(capabilities, shape.results(), shape.depth, strided);
  constexpr int64_t kLoadsPerStep = 4;
  const Split split =
      choose_split(shape.depth, kLoadsPerStep * unsplit.size(), unsplit.groups(), capabilities);
  const Teams teams(capabilities, shape.results() * split.chunks, split.chunk_depth, strided);
  run_in_chunks(epilogue, shape, split, [&](const Epilogue& target) {
    Launch launch("matrix/direct.comp", product.a.dtype);
    bind_operands(launch, product, shape, split);
    bind_epilogue(launch, target, shape);
    teams.bind(launch).divisors("shape", {shape.batches, shape.rows, shape.columns});
    launch.run_groups(teams.groups(), kGroupSize, {shape.terms(), Pace::Untiled});
  });
}

/// The side of the blocks that thin.comp loads.
constexpr int64_t kThinBlock = 4;

/// Whether the product is a sizeable matrix times a few vectors, and so bound by reading the
/// matrix.
bool is_thin(const Product& product, const ProductShape& shape) {
  constexpr int64_t kShortestSide = 64;
  const auto [few, lines] = std::minmax(shape.rows, shape.columns);
  // Matrix hardware keeps up with memory even if its tiles are mostly empty.
  const int64_t most_vectors = packet_width(product.a.dtype) > kThinBlock ? 4 : 8;
  return !product.window && few <= most_vectors && std::min(lines, shape.depth) >= kShortestSide &&
         shape.depth % kThinBlock == 0 &&
         fetch_of(shape.rows < shape.columns ? product.b : product.a, kThinBlock).vector;
}

void multiply_thin(const Product& product, const Epilogue& epilogue, const ProductShape& shape) {
  const gpu::Capabilities& capabilities = current_device().capabilities();
  const bool few_rows = shape.rows < shape.columns;
  const View& matrix = few_rows ? product.b : product.a;
  const View& vectors = few_rows ? product.a : product.b;
  const bool strided = !fetch_of(matrix, kThinBlock).along_k;
  const int64_t blocks = ceil_div(matrix.sizes[1], kThinBlock);
  const int64_t steps = shape.depth / kThinBlock;
  const Teams unsplit(capabilities, shape.batches * blocks, steps, strided);
  // A second launch pays only where the first would leave most of the device idle.
  const Split split =
      unsplit.groups() >= 2 * int64_t{capabilities.compute_units}
          ? Split{.chunks = 1, .chunk_depth = shape.depth}
          : choose_split(shape.depth, kThinBlock * unsplit.size(), unsplit.groups(), capabilities);
  const Teams teams(capabilities, split.chunks * shape.batches * blocks, steps, strided);
  run_in_chunks(epilogue, shape, split, [&](const Epilogue& target) {
    Launch launch("matrix/thin.comp", product.a.dtype);
    bind_epilogue(launch, target, shape);
    teams.bind(launch)
        .define("FEW", static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(vectors.sizes[1]))))
        .define("FEW_ROWS", static_cast<int64_t>(few_rows))
        .define("DENSE_VECTORS", static_cast<int64_t>(vectors.is_vectorizable(2, kThinBlock)))
        .input("matrix", matrix)
        .input("vectors", vectors)
        .index("chunks", split.chunks)
        .index("chunk_depth", split.chunk_depth)
        .divisors("shape", {shape.batches, blocks});
    launch.run_groups(teams.groups(), kGroupSize, {shape.terms(), Pace::WideTiles});
  });
}

Pace pace_of(const Tiling& tiling, at::ScalarType dtype) {
  if (tiling.side > 0 && !tiling.decomposed) {
    return Pace::MatrixUnits;
  }
  return c10::elementSize(dtype) > 4 ? Pace::WideTiles : Pace::Tiles;
}

void multiply_in_tiles(const Product& product, const Epilogue& epilogue,
                       const ProductShape& shape) {
  const gpu::Capabilities& capabilities = current_device().capabilities();
  const at::ScalarType dtype = product.a.dtype;
  const Tiling tiling = choose_tiling(shape, dtype, product.may_decompose, capabilities);
  const Split split = choose_split(shape, tiling, capabilities);
  const int64_t width = packet_width(dtype, tiling.decomposed);
  const Fetch a = fetch_of_a(product, width);
  const Fetch b = fetch_of(product.b, width);
  run_in_chunks(epilogue, shape, split, [&](const Epilogue& target) {
    const int64_t column_dim = target.result.rank() - 1;
    const bool along_rows = is_faster(target.result, column_dim - 1, column_dim);
    const bool vector = target.result.is_vectorizable(along_rows ? column_dim - 1 : column_dim, 4);
    Launch launch("matrix/tiled.comp", dtype);
    if (tiling.side > 0) {
      const bool bfloat16 = dtype != at::kHalf && capabilities.bfloat16_matrix_side > 0;
      launch.define("SIDE", tiling.side)
          .define("SUBGROUP_SIZE", capabilities.subgroup_size)
          .define("BFLOAT16_MATRICES", static_cast<int64_t>(bfloat16));
    }
    bind_operands(launch, product, shape, split);
    bind_epilogue(launch, target, shape);
    launch.define("TILE_M", tiling.tile_m)
        .define("TILE_N", tiling.tile_n)
        .define("TILE_K", tiling.tile_k)
        .define("PART_M", tiling.part_m)
        .define("PART_N", tiling.part_n)
        .define("DECOMPOSED", static_cast<int64_t>(tiling.decomposed))
        .define("UNROLL_K", static_cast<int64_t>(!capabilities.software))
        .define("A_ALONG_K", static_cast<int64_t>(a.along_k))
        .define("A_VECTOR", static_cast<int64_t>(a.vector))
        .define("B_ALONG_K", static_cast<int64_t>(b.along_k))
        .define("B_VECTOR", static_cast<int64_t>(b.vector))
        .define("RESULT_ALONG_ROWS", static_cast<int64_t>(along_rows))
        .define("RESULT_VECTOR", static_cast<int64_t>(vector))
        .index("batches", shape.batches);
    launch.run_groups(tiling.tiles(shape) * split.chunks, tiling.group_size,
                      {shape.terms(), pace_of(tiling, dtype)});
  });
}

}  // namespace

void multiply(const Product& product) {
  Epilogue epilogue = product.epilogue;
  const View::Extents& sizes = product.epilogue.result.sizes;
  const ProductShape shape{
      .batches = product.b.sizes[0],
      .rows = c10::multiply_integers(sizes.begin() + 1, sizes.end() - 1),
      .columns = product.b.sizes[1],
      .depth = c10::multiply_integers(product.b.sizes.begin() + 2, product.b.sizes.end())};
  if (shape.results() == 0) {
    return;
  }
  epilogue.result = merged(epilogue.result, 1, epilogue.result.rank() - 2);
  if (is_thin(product, shape)) {
    multiply_thin(product, epilogue, shape);
  } else if (is_worth_tiling(shape)) {
    multiply_in_tiles(product, epilogue, shape);
  } else {
    multiply_directly(product, epilogue, shape);
  }
}

int64_t packet_width(at::ScalarType dtype, bool may_decompose) {
  return cooperative_side(dtype, current_device().capabilities(), may_decompose) > 0 ? 8 : 4;
}

bool allows_decomposing(at::Float32Op operation) {
  return !at::NoTF32Guard::should_disable_tf32() &&
         at::globalContext().float32Precision(at::Float32Backend::CUDA, operation) ==
             at::Float32Precision::TF32;
}

void check_has_product(const char* name, at::ScalarType dtype) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      dtype != at::kBool && dtype != at::kComplexHalf && !c10::isBarebonesUnsignedType(dtype), '"',
      name, "\" not implemented for '", dtype, "'");
}

}  // namespace torch_vk::ops
