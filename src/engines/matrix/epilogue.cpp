#include "engines/matrix/epilogue.h"

#include <ATen/OpMathType.h>

#include "backend/allocator.h"
#include "engines/reduce/team.h"
#include "kernel/dtypes.h"

namespace torch_vk {

void bind_epilogue(Launch& launch, const Epilogue& epilogue, const GemmShape& shape) {
  const int64_t row_rank = epilogue.result.rank() - 2;
  launch.define("ROW_RANK", row_rank)
      .output("result", epilogue.result, Describe::Strides)
      .divisors("row_sizes", at::IntArrayRef(epilogue.result.sizes).slice(2, row_rank - 1))
      .index("rows", shape.rows)
      .index("columns", shape.columns);
  const at::ScalarType wide = at::toOpMathType(epilogue.result.dtype);
  if (epilogue.alpha) {
    launch.scalar("alpha", checked_cast(*epilogue.alpha, wide));
  }
  if (epilogue.addend.defined()) {
    launch.input("addend", epilogue.addend, Describe::Strides)
        .scalar("beta", checked_cast(epilogue.beta, wide));
  }
}

void run_split_k(const Epilogue& epilogue, const GemmShape& shape, SplitK split,
                 c10::function_ref<void(const Epilogue&)> run) {
  if (split.chunks == 1) {
    run(epilogue);
    return;
  }
  const at::ScalarType dtype = epilogue.result.dtype;
  const at::Tensor partials =
      allocate_tensor({split.chunks * shape.batches, shape.rows, shape.columns}, widened(dtype));
  run(Epilogue{.result = partials});

  Launch launch("engines/matrix/split_k.comp", dtype);
  const Teams teams(shape.results(), split.chunks, /*strided=*/true);
  bind_epilogue(launch, epilogue, shape);
  teams.bind(launch)
      .input("partials",
             View(partials).restride({split.chunks, shape.results()}, {shape.results(), 1}))
      .divisors("shape", {shape.rows, shape.columns})
      .run_workgroups(teams.workgroups());
}

}  // namespace torch_vk
