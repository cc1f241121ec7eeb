#include "engines/matrix/epilogue.h"

#include <ATen/OpMathType.h>

#include "backend/allocator.h"
#include "engines/reduce/team.h"
#include "kernel/dtypes.h"

namespace torch_vk {

FusedCode::Sources::Sources(Literal name, const std::string& text)
    : tiles(name, Literal::interned(text + "#include \"engines/matrix/gemm.comp\"\n")),
      partial_sums(name, Literal::interned(text + "#include \"engines/matrix/split_k.comp\"\n")) {}

bool is_faster(const View& view, int64_t first, int64_t second) {
  const auto moves = [&](int64_t dim) { return view.sizes[dim] > 1 && view.strides[dim] != 0; };
  return moves(first) && (!moves(second) || view.strides[first] < view.strides[second]);
}

ResultLayout::ResultLayout(const View& result)
    : along_rows(is_faster(result, result.rank() - 2, result.rank() - 1)),
      vector(result.is_vectorizable(result.rank() - (along_rows ? 2 : 1), 4)) {}

void ResultLayout::bind(Launch& launch) const {
  launch.define("RESULT_ALONG_ROWS", static_cast<int64_t>(along_rows))
      .define("RESULT_VECTOR", static_cast<int64_t>(vector));
}

void bind_epilogue(Launch& launch, const Epilogue& epilogue, const GemmShape& shape) {
  const int64_t row_rank = epilogue.result.rank() - 2;
  launch.define("ROW_RANK", row_rank)
      .output("result", epilogue.result, Describe::Strides)
      .input("row_factors", epilogue.row_factors, Describe::Strides)
      .input("column_factors", epilogue.column_factors, Describe::Strides)
      .divisors("row_sizes", at::IntArrayRef(epilogue.result.sizes).slice(2, row_rank - 1))
      .index("rows", shape.rows)
      .index("columns", shape.columns);
  const at::ScalarType wide = at::toOpMathType(epilogue.result.dtype);
  if (epilogue.alpha) {
    launch.scalar("alpha", checked_cast(*epilogue.alpha, wide));
  }
  if (epilogue.addend.defined()) {
    launch.input("addend", epilogue.addend, Describe::Strides)
        .define("ADDEND_IS_BIAS", static_cast<int64_t>(epilogue.addend.strides[1] == 0))
        .scalar("beta", checked_cast(epilogue.beta, wide));
  }
  epilogue.function.bind(launch);
  if (const FusedCode* fused = epilogue.fused) {
    const auto before = static_cast<int64_t>(epilogue.result.address - fused->first_result);
    fused->bind(launch.define("KEEPS_RESULTS", static_cast<int64_t>(fused->keeps_results))
                    .index("results_before", before / epilogue.result.element_size()));
  }
}

void run_split_k(const Epilogue& epilogue, const GemmShape& shape, SplitK split,
                 c10::function_ref<void(const Epilogue&)> run) {
  if (split.chunks == 1) {
    run(epilogue);
    return;
  }
  const at::ScalarType dtype = epilogue.result.dtype;
  ResultLayout layout(epilogue.result);
  layout.along_rows &= layout.vector;
  const int64_t lines = layout.along_rows ? shape.columns : shape.rows;
  const int64_t length = layout.along_rows ? shape.rows : shape.columns;
  const at::Tensor partials =
      allocate_tensor({split.chunks * shape.batches, lines, length}, widened(dtype));
  run(Epilogue{.result = layout.along_rows ? View(partials).transpose(1, 2) : View(partials)});

  Launch launch(epilogue.fused != nullptr ? epilogue.fused->sources.partial_sums
                                          : Source("engines/matrix/split_k.comp"),
                dtype);
  const Teams teams(shape.results() / (layout.vector ? 4 : 1), split.chunks, /*strided=*/true);
  bind_epilogue(launch, epilogue, shape);
  layout.bind(launch);
  teams.bind(launch)
      .input("partials",
             View(partials).restride({split.chunks, shape.results()}, {shape.results(), 1}))
      .divisors("shape", {lines, length})
      .run_workgroups(teams.workgroups());
}

}  // namespace torch_vk
