#include "ops/matrix/product.h"

#include <c10/util/accumulate.h>

#include "backend/allocator.h"
#include "backend/current_device.h"
#include "backend/dtypes.h"
#include "backend/launch.h"
#include "ops/matrix/tiling.h"
#include "ops/reduce/team.h"

namespace torch_vk::ops {
namespace {

/// Whether neighbours along `first` lie closer in memory than those along `second`.
bool is_faster(const View& view, int64_t first, int64_t second) {
  const auto moves = [&](int64_t dim) { return view.sizes[dim] > 1 && view.strides[dim] != 0; };
  return moves(first) && (!moves(second) || view.strides[first] < view.strides[second]);
}

/// How an operand's tiles are read.
struct Fetch {
  bool along_k;
  bool vector;
};

Fetch fetch_of(const View& operand, const std::optional<Window>& window = std::nullopt) {
  const int64_t last = operand.rank() - 1;
  const int64_t width = packet_width(operand.dtype);
  const bool along_last = is_faster(operand, last, last - 1);
  if (window) {
    return {.along_k = along_last == window->pixels_are_rows,
            .vector = along_last && operand.is_vectorizable(last, width)};
  }
  return {.along_k = along_last,
          .vector = operand.is_vectorizable(along_last ? last : last - 1, width)};
}

/// Merges the row's dimensions where the strides allow.
View with_merged_rows(View result) {
  for (int64_t dim = result.rank() - 3; dim >= 1; --dim) {
    const int64_t inner = dim + 1;
    if (result.sizes[inner] == 1) {
      result.strides[inner] = result.strides[dim];
    } else if (result.sizes[dim] != 1 &&
               result.strides[dim] != result.sizes[inner] * result.strides[inner]) {
      continue;
    }
    result.sizes[inner] *= result.sizes[dim];
    result.sizes.erase(result.sizes.begin() + dim);
    result.strides.erase(result.strides.begin() + dim);
  }
  return result;
}

at::IntArrayRef row_sizes(const View& result) {
  return at::IntArrayRef(result.sizes).slice(1, result.rank() - 2);
}

void bind_epilogue(Launch& launch, const Epilogue& epilogue, const ProductShape& shape) {
  launch.define("ROW_RANK", epilogue.result.rank() - 2)
      .output("result", epilogue.result, Describe::Strides)
      .divisors("row_sizes", row_sizes(epilogue.result).slice(1))
      .index("rows", shape.rows)
      .index("columns", shape.columns);
  if (epilogue.alpha) {
    launch.scalar("alpha", *epilogue.alpha);
  }
  if (epilogue.addend.defined()) {
    launch.input("addend", epilogue.addend, Describe::Strides).scalar("beta", epilogue.beta);
  }
}

void bind_operands(Launch& launch, const Product& product, const ProductShape& shape, Split split) {
  launch.input("a", product.a, Describe::Strides)
      .input("b", product.b, Describe::Strides)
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

/// Calls `run` with the epilogue that it must use: the given one, or one for partial sums.
template <typename Run>
void run_in_chunks(const Epilogue& epilogue, const ProductShape& shape, Split split,
                   const Run& run) {
  if (split.chunks == 1) {
    run(epilogue);
    return;
  }
  const at::ScalarType dtype = epilogue.result.dtype;
  const at::Tensor partials =
      allocate_tensor({split.chunks * shape.batches, shape.rows, shape.columns}, widened(dtype));
  run(Epilogue{.result = partials});

  Launch launch("matrix/sum_chunks.comp", dtype);
  const Teams teams(launch.capabilities(), shape.results(), split.chunks, /*strided=*/true);
  bind_epilogue(launch, epilogue, shape);
  teams.bind(launch)
      .input("partials",
             View(partials).restride({split.chunks, shape.results()}, {shape.results(), 1}))
      .divisors("shape", {shape.rows, shape.columns})
      .run_groups(teams.groups());
}

int64_t operations(const ProductShape& shape) { return 2 * shape.results() * shape.depth; }

/// How many workgroups of this size keep the device busy.
int64_t wanted_groups(const gpu::Capabilities& capabilities, int64_t group_size) {
  constexpr int64_t kThreadsPerUnit = 512;
  return capabilities.compute_units * (capabilities.software ? 2 : kThreadsPerUnit / group_size);
}

void multiply_directly(const Product& product, const Epilogue& epilogue,
                       const ProductShape& shape) {
  const gpu::Capabilities& capabilities = current_device().capabilities();
  const Fetch longer =
      shape.rows >= shape.columns ? fetch_of(product.a, product.window) : fetch_of(product.b);
  const bool strided = !longer.along_k;
  const Teams unsplit(capabilities, shape.results(), shape.depth, strided);
  constexpr int64_t kLoadsPerStep = 4;
  const Split split = choose_split(shape.depth, kLoadsPerStep * unsplit.size(), unsplit.groups(),
                                   4 * wanted_groups(capabilities, kGroupSize));
  const Teams teams(capabilities, shape.results() * split.chunks, split.chunk_depth, strided);
  run_in_chunks(epilogue, shape, split, [&](const Epilogue& target) {
    Launch launch("matrix/direct.comp", product.a.dtype);
    bind_operands(launch, product, shape, split);
    bind_epilogue(launch, target, shape);
    teams.bind(launch)
        .divisors("shape", {shape.batches, shape.rows, shape.columns})
        .run_groups(teams.groups(), kGroupSize, operations(shape));
  });
}

void multiply_in_tiles(const Product& product, const Epilogue& epilogue,
                       const ProductShape& shape) {
  const gpu::Capabilities& capabilities = current_device().capabilities();
  const Tiling tiling = choose_tiling(shape, product.a.dtype, capabilities);
  const Split split = choose_split(shape.depth, tiling.tile_k, tiling.tiles(shape),
                                   wanted_groups(capabilities, tiling.group_size));
  const Fetch a = fetch_of(product.a, product.window);
  const Fetch b = fetch_of(product.b);
  run_in_chunks(epilogue, shape, split, [&](const Epilogue& target) {
    const int64_t column_dim = target.result.rank() - 1;
    const bool along_rows = is_faster(target.result, column_dim - 1, column_dim);
    const bool vector = target.result.is_vectorizable(along_rows ? column_dim - 1 : column_dim, 4);
    Launch launch("matrix/tiled.comp", product.a.dtype);
    if (tiling.side > 0) {
      launch.define("SIDE", tiling.side).define("SUBGROUP_SIZE", capabilities.subgroup_size);
    }
    bind_operands(launch, product, shape, split);
    bind_epilogue(launch, target, shape);
    launch.define("TILE_M", tiling.tile_m)
        .define("TILE_N", tiling.tile_n)
        .define("TILE_K", tiling.tile_k)
        .define("PART_M", tiling.part_m)
        .define("PART_N", tiling.part_n)
        .define("UNROLL_K", static_cast<int64_t>(!capabilities.software))
        .define("A_ALONG_K", static_cast<int64_t>(a.along_k))
        .define("A_VECTOR", static_cast<int64_t>(a.vector))
        .define("B_ALONG_K", static_cast<int64_t>(b.along_k))
        .define("B_VECTOR", static_cast<int64_t>(b.vector))
        .define("RESULT_ALONG_ROWS", static_cast<int64_t>(along_rows))
        .define("RESULT_VECTOR", static_cast<int64_t>(vector))
        .index("batches", shape.batches)
        .run_groups(tiling.tiles(shape) * split.chunks, tiling.group_size, operations(shape));
  });
}

}  // namespace

void multiply(const Product& product) {
  const ProductShape shape{.batches = product.b.sizes[0],
                           .rows = c10::multiply_integers(row_sizes(product.epilogue.result)),
                           .columns = product.b.sizes[1],
                           .depth = product.b.sizes[2]};
  if (shape.results() == 0) {
    return;
  }
  Epilogue epilogue = product.epilogue;
  epilogue.result = with_merged_rows(epilogue.result);
  if (is_worth_tiling(shape)) {
    multiply_in_tiles(product, epilogue, shape);
  } else {
    multiply_directly(product, epilogue, shape);
  }
}

int64_t packet_width(at::ScalarType dtype) {
  return cooperative_side(dtype, current_device().capabilities()) > 0 ? 8 : 4;
}

void check_has_product(const char* name, at::ScalarType dtype) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      dtype != at::kBool && dtype != at::kComplexHalf && !c10::isBarebonesUnsignedType(dtype), '"',
      name, "\" not implemented for '", dtype, "'");
}

}  // namespace torch_vk::ops
