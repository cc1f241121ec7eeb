#include "engines/matrix/gemm.h"

#include <ATen/ExpandUtils.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <bit>

#include "backend/allocator.h"
#include "engines/autotune/autotune.h"
#include "engines/matrix/epilogue.h"
#include "engines/matrix/operands.h"
#include "engines/matrix/packed.h"
#include "engines/matrix/schedule.h"
#include "engines/matrix/tiled.h"
#include "engines/reduce/team.h"
#include "kernel/dtypes.h"

namespace torch_vk {
namespace {

void run_direct(const Gemm& problem, const GemmShape& shape) {
  const Fetch longer =
      shape.rows >= shape.columns ? fetch_of_a(problem, 1) : fetch_of(problem.b, 1);
  const bool strided = !longer.along_k;
  const Teams unsplit(shape.results(), shape.depth, strided);
  constexpr int64_t kLoadsPerStep = 4;
  const SplitK split =
      choose_split_k(shape.depth, kLoadsPerStep * unsplit.size(), unsplit.workgroups());
  const Teams teams(shape.results() * split.chunks, split.chunk_depth, strided);
  run_split_k(problem.epilogue, shape, split, [&](const Epilogue& target) {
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

void run_gemv(const Gemm& problem, const GemmShape& shape) {
  const bool few_rows = shape.rows < shape.columns;
  const View& matrix = few_rows ? problem.b : problem.a;
  const View& vectors = few_rows ? problem.a : problem.b;
  const bool strided = !fetch_of(matrix, kGemvBlock).along_k;
  const int64_t blocks = ceil_div(matrix.sizes[1], kGemvBlock);
  const int64_t steps = shape.depth / kGemvBlock;
  Teams unsplit(shape.batches * blocks, steps, strided);
  if (!strided) {
    unsplit.fill_device(steps);
  }
  // A second launch pays only where the first would leave most of the device idle.
  const SplitK split =
      unsplit.workgroups() >= 2 * tuning().compute_units
          ? SplitK{.chunks = 1, .chunk_depth = shape.depth}
          : choose_split_k(shape.depth, kGemvBlock * unsplit.size(), unsplit.workgroups());
  const Teams teams =
      split.chunks == 1 ? unsplit : Teams(split.chunks * shape.batches * blocks, steps, strided);
  run_split_k(problem.epilogue, shape, split, [&](const Epilogue& target) {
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

void run(const Gemm& problem, const GemmShape& shape) {
  const bool is_plain = !problem.groups && !problem.packed && problem.epilogue.fused == nullptr;
  if (problem.packed && shape.rows <= tuning().packed_gemv_max_vectors) {
    run_packed_gemv(problem, *problem.packed, shape);
  } else if (is_plain && is_gemv(problem, shape)) {
    run_gemv(problem, shape);
  } else if (!is_plain || is_worth_tiling(shape)) {
    run_tiled(problem, shape);
  } else {
    run_direct(problem, shape);
  }
}

Problem as_tuned(const Gemm& problem, const GemmShape& shape) {
  constexpr int64_t kSkinny = 64;
  const bool mma = mma_width_for(problem.a.dtype, problem.allow_bf16x3) > 0;
  const bool skinny = !problem.window && std::min(shape.rows, shape.columns) <= kSkinny;
  return {.kind = skinny ? ProblemKind::SkinnyGemm
                  : mma  ? ProblemKind::MmaGemm
                         : ProblemKind::FmaGemm,
          .dtype = problem.a.dtype,
          .variant = variant_of({problem.packed.has_value(), mma, problem.groups.has_value(),
                                 problem.window.has_value(), fetch_of_a(problem, 1).along_k,
                                 fetch_of(problem.b, 1).along_k}),
          .sizes = {shape.batches, shape.rows, shape.columns, shape.depth}};
}

/// Runs the product into a tensor that is laid out like its result.
at::Tensor run_trial(Gemm problem, const GemmShape& shape) {
  View& result = problem.epilogue.result;
  const at::Tensor fresh = allocate_strided_tensor(
      result.sizes, at::infer_dense_strides(result.sizes, result.strides), result.dtype);
  result = fresh;
  problem.epilogue.fused = nullptr;
  run(problem, shape);
  return fresh;
}

GemmShape shape_of(const Gemm& problem) {
  const View& result = problem.epilogue.result;
  return {.batches = result.sizes[0],
          .rows = c10::multiply_integers(result.sizes.begin() + 1, result.sizes.end() - 1),
          .columns = problem.b.sizes[1],
          .depth = c10::multiply_integers(problem.b.sizes.begin() + 2, problem.b.sizes.end())};
}

}  // namespace

bool can_fuse(const Gemm& problem) {
  const GemmShape shape = shape_of(problem);
  const ResultLayout layout(problem.epilogue.result);
  return layout.vector && !layout.along_rows && !is_gemv(problem, shape) && is_worth_tiling(shape);
}

void gemm(Gemm problem) {
  View& result = problem.epilogue.result;
  const GemmShape shape = shape_of(problem);
  if (shape.results() == 0) {
    return;
  }
  result = merged(result, 1, result.rank() - 2);
  drop_needless_window(problem);
  const Autotuned tuned(
      shape.terms(), [&] { return as_tuned(problem, shape); },
      [&] { return std::vector{run_trial(problem, shape)}; });
  run(problem, shape);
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
