#include "engines/matrix/tiled.h"

#include "engines/matrix/epilogue.h"
#include "engines/matrix/groups.h"
#include "engines/matrix/operands.h"
#include "engines/matrix/schedule.h"

namespace torch_vk {
namespace {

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

Tiling tiling_for(const Gemm& problem, const GemmShape& shape) {
  const at::ScalarType dtype = problem.a.dtype;
  const bool allowed = dtype == at::kChar ? suits_int8_units(problem) : problem.allow_bf16x3;
  const int64_t width = vector_width(dtype, allowed);
  const bool plain = !problem.window && !problem.groups && fetch_of_a(problem, width).vector &&
                     fetch_of(problem.b, width).vector;
  return choose_tiling(shape, dtype, allowed, plain);
}

void bind_tiling(Launch& launch, const Tiling& tiling, at::ScalarType dtype) {
  if (tiling.mma_size > 0) {
    const bool bfloat16 = dtype != at::kHalf && tuning().bfloat16_mma_size > 0;
    launch.define("MMA_SIZE", tiling.mma_size)
        .define("MMA_DEPTH", tiling.mma_depth)
        .require_full_subgroups()
        .define("BFLOAT16_MATRICES", static_cast<int64_t>(bfloat16));
  }
  launch.define("TILE_M", tiling.tile_m)
      .define("TILE_N", tiling.tile_n)
      .define("TILE_K", tiling.tile_k)
      .define("PART_M", tiling.part_m)
      .define("PART_N", tiling.part_n)
      .define("WIDTH", tiling.width)
      .define("STAGES", tiling.stages)
      .define("FETCH_POINT", tiling.fetch_point)
      .define("BF16X3", static_cast<int64_t>(tiling.bf16x3))
      .define("UNROLL_K", tuning().unroll_matrix_loops);
}

/// The choices of fetch.glsl.
void bind_fetches(Launch& launch, const Gemm& problem, const GemmShape& shape,
                  const Tiling& tiling) {
  Fetch a = fetch_of_a(problem, tiling.width);
  Fetch b = fetch_of(problem.b, tiling.width);
  // A group may begin and end within a vector.
  for (Fetch* fetch : {&a, &b}) {
    fetch->vector &=
        !fetch->along_k || !problem.groups || problem.groups->axis != Groups::Of::Depth;
  }
  const bool whole_steps =
      tuning().gemm_unchecked_loads != 0 && !problem.groups && shape.depth % tiling.tile_k == 0;
  const bool whole_a = whole_steps && a.vector && !problem.window && shape.rows >= tiling.tile_m;
  const bool whole_b = whole_steps && b.vector && shape.columns >= tiling.tile_n &&
                       merged(problem.b, 2, problem.b.rank() - 1).rank() == 3;
  launch.define("A_ALONG_K", static_cast<int64_t>(a.along_k))
      .define("A_VECTOR", static_cast<int64_t>(a.vector))
      .define("A_WHOLE", static_cast<int64_t>(whole_a))
      .define("B_ALONG_K", static_cast<int64_t>(b.along_k))
      .define("B_VECTOR", static_cast<int64_t>(b.vector))
      .define("B_WHOLE", static_cast<int64_t>(whole_b));
}

void launch_tiles(const Gemm& problem, const GemmShape& shape, const Grouping& grouping,
                  const Tiling& tiling) {
  const at::ScalarType dtype = problem.a.dtype;
  const GemmShape typical = grouping.typical_shape();
  const SplitK split = choose_split_k(typical, tiling);
  const int64_t tiles = grouping.tiles(tiling) * split.chunks;
  run_split_k(problem.epilogue, shape, split, [&](const Epilogue& target) {
    ResultLayout layout(target.result);
    layout.vector &= !(layout.along_rows && grouping.cuts(Groups::Of::Rows));
    Launch launch(
        target.fused != nullptr ? target.fused->sources.tiles : Source("engines/matrix/gemm.comp"),
        dtype);
    bind_tiling(launch, tiling, dtype);
    bind_fetches(launch, problem, shape, tiling);
    bind_operands(launch, problem, shape, split);
    bind_epilogue(launch, target, shape);
    grouping.bind(launch);
    layout.bind(launch);
    launch.index("batches", shape.batches)
        .run_workgroups(tiles, tiling.workgroup_size,
                        {typical.terms(), throughput_of(tiling, dtype)});
  });
}

/// Runs some rows or columns of a product.
void run_part(Gemm problem, GemmShape shape, bool of_rows, int64_t first, int64_t end) {
  View& operand = of_rows ? problem.a : problem.b;
  operand = operand.narrow(1, first, end - first);
  for (View* view : {&problem.epilogue.result, &problem.epilogue.addend}) {
    *view = view->narrow(of_rows ? 1 : view->rank() - 1, first, end - first);
  }
  View& factors = of_rows ? problem.epilogue.row_factors : problem.epilogue.column_factors;
  factors = factors.narrow(0, first, end - first);
  (of_rows ? shape.rows : shape.columns) = end - first;
  launch_tiles(problem, shape, Grouping({}, shape), tiling_for(problem, shape));
}

}  // namespace

void run_tiled(const Gemm& problem, const GemmShape& shape) {
  const Grouping grouping(problem.groups, shape);
  const Tiling tiling = tiling_for(problem, grouping.typical_shape());
  // Only rows that are one dimension can be cut.
  const bool by_rows =
      shape.rows >= shape.columns && !problem.window && problem.epilogue.result.rank() == 3;
  const bool can_cut = !problem.groups && (by_rows || !problem.packed);
  if (const int64_t cut = can_cut ? choose_cut(shape, tiling, by_rows) : 0; cut > 0) {
    run_part(problem, shape, by_rows, 0, cut);
    run_part(problem, shape, by_rows, cut, by_rows ? shape.rows : shape.columns);
  } else {
    launch_tiles(problem, shape, grouping, tiling);
  }
}

}  // namespace torch_vk
