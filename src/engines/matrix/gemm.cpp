#include "engines/matrix/gemm.h"

#include <ATen/ExpandUtils.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <bit>

#include "backend/allocator.h"
#include "engines/autotune/autotune.h"
#include "engines/matrix/epilogue.h"
#include "engines/matrix/groups.h"
#include "engines/reduce/team.h"
#include "kernel/dtypes.h"

namespace torch_vk {
namespace {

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

Fetch fetch_of_a(const Gemm& problem, int64_t width) {
  const auto& window = problem.window;
  if (!window) {
    return fetch_of(problem.a, width);
  }
  const View image = merged(problem.a, 2, problem.a.rank() - 2);
  const int64_t channel = image.rank() - 1;
  const bool along_channels = is_faster(image, channel, channel - 1);
  return {.along_k = along_channels == window->pixels_are_rows,
          .vector = along_channels ? image.is_vectorizable(channel, width)
                                   : is_pointwise(*window, problem.a) &&
                                         image.is_vectorizable(channel - 1, width)};
}

void bind_operands(Launch& launch, const Gemm& problem, const GemmShape& shape, SplitK split) {
  const View flat = merged(problem.b, 2, problem.b.rank() - 1);
  const bool spread = flat.rank() > 3;
  launch.define("B_IS_SPREAD", static_cast<int64_t>(spread))
      .input("a", problem.a, Describe::Strides)
      .input("b", spread ? problem.b : flat, Describe::Strides)
      .index("depth", shape.depth)
      .index("chunks", split.chunks)
      .index("chunk_depth", split.chunk_depth);
  if (const auto& window = problem.window) {
    const int64_t rank = problem.a.rank() - 3;
    View::Extents taps(window->taps.begin() + 1, window->taps.end());
    taps.push_back(problem.a.sizes.back());
    launch.define("WINDOW_RANK", rank)
        .define("PIXELS_ARE_ROWS", static_cast<int64_t>(window->pixels_are_rows))
        .indices("image_sizes", at::IntArrayRef(problem.a.sizes).slice(2, rank))
        .divisors("pixels", window->pixels)
        .divisors("taps", taps)
        .indices("stride", window->stride)
        .indices("origin", window->origin)
        .indices("dilation", window->dilation);
  }
}

void run_direct(const Gemm& problem, const Epilogue& epilogue, const GemmShape& shape) {
  const Fetch longer =
      shape.rows >= shape.columns ? fetch_of_a(problem, 1) : fetch_of(problem.b, 1);
  const bool strided = !longer.along_k;
  const Teams unsplit(shape.results(), shape.depth, strided);
  constexpr int64_t kLoadsPerStep = 4;
  const SplitK split =
      choose_split_k(shape.depth, kLoadsPerStep * unsplit.size(), unsplit.workgroups());
  const Teams teams(shape.results() * split.chunks, split.chunk_depth, strided);
  run_split_k(epilogue, shape, split, [&](const Epilogue& target) {
    Launch launch("engines/matrix/direct.comp", problem.a.dtype);
    bind_operands(launch, problem, shape, split);
    bind_epilogue(launch, target, shape);
    teams.bind(launch).divisors("shape", {shape.batches, shape.rows, shape.columns});
    launch.run_workgroups(teams.workgroups(), kWorkgroupSize, {shape.terms(), Throughput::Untiled});
  });
}

/// The side of the blocks that gemv.comp loads.
constexpr int64_t kGemvBlock = 4;

/// Whether the product is a sizeable matrix times a few vectors, and so bound by reading the
/// matrix.
bool is_gemv(const Gemm& problem, const GemmShape& shape) {
  const auto [few, lines] = std::minmax(shape.rows, shape.columns);
  const int64_t most_vectors = vector_width(problem.a.dtype) > kGemvBlock
                                   ? tuning().gemv_max_vectors_beside_mma
                                   : tuning().gemv_max_vectors;
  return !problem.window && few <= most_vectors &&
         std::min(lines, shape.depth) >= tuning().gemv_min_size && shape.depth % kGemvBlock == 0 &&
         fetch_of(shape.rows < shape.columns ? problem.b : problem.a, kGemvBlock).vector;
}

void run_gemv(const Gemm& problem, const Epilogue& epilogue, const GemmShape& shape) {
  const bool few_rows = shape.rows < shape.columns;
  const View& matrix = few_rows ? problem.b : problem.a;
  const View& vectors = few_rows ? problem.a : problem.b;
  const bool strided = !fetch_of(matrix, kGemvBlock).along_k;
  const int64_t blocks = ceil_div(matrix.sizes[1], kGemvBlock);
  const int64_t steps = shape.depth / kGemvBlock;
  const Teams unsplit(shape.batches * blocks, steps, strided);
  // A second launch pays only where the first would leave most of the device idle.
  const SplitK split =
      unsplit.workgroups() >= 2 * tuning().compute_units
          ? SplitK{.chunks = 1, .chunk_depth = shape.depth}
          : choose_split_k(shape.depth, kGemvBlock * unsplit.size(), unsplit.workgroups());
  const Teams teams(split.chunks * shape.batches * blocks, steps, strided);
  run_split_k(epilogue, shape, split, [&](const Epilogue& target) {
    Launch launch("engines/matrix/gemv.comp", problem.a.dtype);
    bind_epilogue(launch, target, shape);
    teams.bind(launch)
        .define("FEW", static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(vectors.sizes[1]))))
        .define("FEW_ROWS", static_cast<int64_t>(few_rows))
        .define("DENSE_VECTORS", static_cast<int64_t>(vectors.is_vectorizable(2, kGemvBlock)))
        .input("matrix", matrix)
        .input("vectors", vectors)
        .index("chunks", split.chunks)
        .index("chunk_depth", split.chunk_depth)
        .divisors("shape", {shape.batches, blocks});
    launch.run_workgroups(teams.workgroups(), kWorkgroupSize,
                          {shape.terms(), Throughput::WideTiles});
  });
}

Throughput throughput_of(const Tiling& tiling, at::ScalarType dtype) {
  if (tiling.mma_size > 0 && !tiling.bf16x3) {
    return Throughput::MatrixUnits;
  }
  return c10::elementSize(dtype) > 4 ? Throughput::WideTiles : Throughput::Tiles;
}

/// Matrix units take int8 only as it lies: both operands signed, and in vectors along k.
bool suits_int8_units(const Gemm& problem) {
  const int64_t width = mma_width_for(at::kChar, /*allowed=*/true);
  const auto suits = [](Fetch fetch) { return fetch.along_k && fetch.vector; };
  return width > 0 && problem.b.dtype == at::kChar && !problem.groups &&
         suits(fetch_of_a(problem, width)) && suits(fetch_of(problem.b, width));
}

void run_tiled(const Gemm& problem, const Epilogue& epilogue, const GemmShape& shape) {
  const at::ScalarType dtype = problem.a.dtype;
  const Grouping grouping(problem.groups, shape);
  const GemmShape typical = grouping.typical_shape();
  const bool allowed = dtype == at::kChar ? suits_int8_units(problem) : problem.allow_bf16x3;
  const int64_t width = vector_width(dtype, allowed);
  const bool plain = !problem.window && !problem.groups && fetch_of_a(problem, width).vector &&
                     fetch_of(problem.b, width).vector;
  const Tiling tiling = choose_tiling(typical, dtype, allowed, plain);
  const SplitK split = choose_split_k(typical, tiling);
  Fetch a = fetch_of_a(problem, tiling.width);
  Fetch b = fetch_of(problem.b, tiling.width);
  // A group may begin and end within a vector.
  for (Fetch* fetch : {&a, &b}) {
    fetch->vector &= !(fetch->along_k && grouping.cuts(Groups::Of::Depth));
  }
  const bool whole_steps = !problem.groups && shape.depth % tiling.tile_k == 0;
  const bool whole_a = whole_steps && a.vector && !problem.window && shape.rows >= tiling.tile_m;
  const bool whole_b = whole_steps && b.vector && shape.columns >= tiling.tile_n &&
                       merged(problem.b, 2, problem.b.rank() - 1).rank() == 3;
  run_split_k(epilogue, shape, split, [&](const Epilogue& target) {
    ResultLayout layout(target.result);
    layout.vector &= !(layout.along_rows && grouping.cuts(Groups::Of::Rows));
    Launch launch("engines/matrix/gemm.comp", dtype);
    if (tiling.mma_size > 0) {
      const bool bfloat16 = dtype != at::kHalf && tuning().bfloat16_mma_size > 0;
      launch.define("MMA_SIZE", tiling.mma_size)
          .define("MMA_DEPTH", tiling.mma_depth)
          .require_full_subgroups()
          .define("BFLOAT16_MATRICES", static_cast<int64_t>(bfloat16));
    }
    bind_operands(launch, problem, shape, split);
    bind_epilogue(launch, target, shape);
    grouping.bind(launch);
    layout.bind(launch);
    launch.define("TILE_M", tiling.tile_m)
        .define("TILE_N", tiling.tile_n)
        .define("TILE_K", tiling.tile_k)
        .define("PART_M", tiling.part_m)
        .define("PART_N", tiling.part_n)
        .define("WIDTH", tiling.width)
        .define("STAGES", tiling.stages)
        .define("FETCH_POINT", tiling.fetch_point)
        .define("A_WHOLE", static_cast<int64_t>(whole_a))
        .define("B_WHOLE", static_cast<int64_t>(whole_b))
        .define("BF16X3", static_cast<int64_t>(tiling.bf16x3))
        .define("UNROLL_K", tuning().unroll_matrix_loops)
        .define("A_ALONG_K", static_cast<int64_t>(a.along_k))
        .define("A_VECTOR", static_cast<int64_t>(a.vector))
        .define("B_ALONG_K", static_cast<int64_t>(b.along_k))
        .define("B_VECTOR", static_cast<int64_t>(b.vector))
        .index("batches", shape.batches);
    const int64_t tiles = grouping.tiles(tiling) * split.chunks;
    const int64_t round = workgroups_in_round(tiling);
    int64_t workgroups = tiles;
    if (tiling.mma_size > 0 && !problem.groups && tiles > round &&
        split.chunk_depth < tuning().gemm_persistent_depth) {
      workgroups = round * ceil_div(tiles * split.chunk_depth, round * 16 * tuning().gemm_persistent_depth);
      launch.index("tiles", tiles).index("workgroups", workgroups);
    }
    launch.run_workgroups(workgroups, tiling.workgroup_size,
                          {typical.terms(), throughput_of(tiling, dtype)});
  });
}

/// A pointwise window over an image whose pixels are evenly spaced is a plain matrix.
void drop_needless_window(Gemm& problem) {
  if (!problem.window || !is_pointwise(*problem.window, problem.a)) {
    return;
  }
  const View a = merged(problem.a, 1, problem.a.rank() - 2);
  const View b = merged(problem.b, 2, problem.b.rank() - 1);
  if (a.rank() == 3 && b.rank() == 3) {
    problem.a = problem.window->pixels_are_rows ? a : a.transpose(1, 2);
    problem.b = b;
    problem.window.reset();
  }
}

void run(const Gemm& problem, const Epilogue& epilogue, const GemmShape& shape) {
  if (!problem.groups && is_gemv(problem, shape)) {
    run_gemv(problem, epilogue, shape);
  } else if (problem.groups || is_worth_tiling(shape)) {
    run_tiled(problem, epilogue, shape);
  } else {
    run_direct(problem, epilogue, shape);
  }
}

Problem as_tuned(const Gemm& problem, const GemmShape& shape) {
  constexpr int64_t kSkinny = 64;
  const bool mma = mma_width_for(problem.a.dtype, problem.allow_bf16x3) > 0;
  const bool skinny = !problem.window && std::min(shape.rows, shape.columns) <= kSkinny;
  int64_t variant = 0;
  for (const bool flag : {mma, problem.groups.has_value(), problem.window.has_value(),
                          fetch_of_a(problem, 1).along_k, fetch_of(problem.b, 1).along_k}) {
    variant = 2 * variant + static_cast<int64_t>(flag);
  }
  return {.kind = skinny ? ProblemKind::SkinnyGemm
                  : mma  ? ProblemKind::MmaGemm
                         : ProblemKind::FmaGemm,
          .dtype = problem.a.dtype,
          .variant = variant,
          .sizes = {shape.batches, shape.rows, shape.columns, shape.depth}};
}

/// Runs the product into a tensor that is laid out like its result.
at::Tensor run_trial(const Gemm& problem, const GemmShape& shape) {
  Epilogue epilogue = problem.epilogue;
  const at::Tensor result = allocate_strided_tensor(
      epilogue.result.sizes, at::infer_dense_strides(epilogue.result.sizes, epilogue.result.strides),
      epilogue.result.dtype);
  epilogue.result = result;
  run(problem, epilogue, shape);
  return result;
}

}  // namespace

void gemm(Gemm problem) {
  View& result = problem.epilogue.result;
  const GemmShape shape{
      .batches = result.sizes[0],
      .rows = c10::multiply_integers(result.sizes.begin() + 1, result.sizes.end() - 1),
      .columns = problem.b.sizes[1],
      .depth = c10::multiply_integers(problem.b.sizes.begin() + 2, problem.b.sizes.end())};
  if (shape.results() == 0) {
    return;
  }
  result = merged(result, 1, result.rank() - 2);
  drop_needless_window(problem);
  const Autotuned tuned(
      shape.terms(), [&] { return as_tuned(problem, shape); },
      [&] { return std::vector{run_trial(problem, shape)}; });
  run(problem, problem.epilogue, shape);
}

void multiply_into(const View& result, const View& a, const View& b, const View& addend) {
  gemm({.a = a,
        .b = b,
        .epilogue = {.result = result, .addend = addend},
        .allow_bf16x3 = allows_bf16x3(a.dtype, at::Float32Op::MATMUL)});
}

int64_t vector_width(at::ScalarType dtype, bool allow_bf16x3) {
  return std::max<int64_t>(4, mma_width_for(dtype, allow_bf16x3));
}

bool allows_bf16x3(at::ScalarType dtype, at::Float32Op operation) {
  return dtype == at::kFloat && !at::NoTF32Guard::should_disable_tf32() &&
         at::globalContext().float32Precision(at::Float32Backend::CUDA, operation) ==
             at::Float32Precision::TF32;
}

void check_has_product(const char* name, at::ScalarType dtype) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      dtype != at::kBool && dtype != at::kComplexHalf && !c10::isBarebonesUnsignedType(dtype), '"',
      name, "\" not implemented for '", dtype, "'");
}

}  // namespace torch_vk
