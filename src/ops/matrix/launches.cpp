#include "ops/matrix/launches.h"

#include "backend/allocator.h"
#include "backend/dtypes.h"
#include "ops/reduce/team.h"

namespace torch_vk::ops {

void bind_epilogue(Launch& launch, const Epilogue& epilogue, const ProductShape& shape) {
  const int64_t row_rank = epilogue.result.rank() - 2;
  launch.define("ROW_RANK", row_rank)
      .output("result", epilogue.result, Describe::Strides)
      .divisors("row_sizes", at::IntArrayRef(epilogue.result.sizes).slice(2, row_rank - 1))
      .index("rows", shape.rows)
      .index("columns", shape.columns);
  if (epilogue.alpha) {
    launch.scalar("alpha", *epilogue.alpha);
  }
  if (epilogue.addend.defined()) {
    launch.input("addend", epilogue.addend, Describe::Strides).scalar("beta", epilogue.beta);
  }
}

void run_in_chunks(const Epilogue& epilogue, const ProductShape& shape, Split split,
                   c10::function_ref<void(const Epilogue&)> run) {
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

void run_in_waves(Launch& launch, int64_t groups, int64_t group_size, int64_t terms, Pace pace) {
  const gpu::Capabilities& capabilities = launch.capabilities();
  // A fraction of a second for a compute unit of a small GPU.
  const int64_t terms_per_unit = static_cast<int64_t>(pace) << (capabilities.software ? 20 : 27);
  const int64_t terms_per_group = std::max<int64_t>(1, terms / groups);
  // An even number for each unit, since two often run side by side.
  const int64_t wave =
      2 * ceil_div(terms_per_unit, 2 * terms_per_group) * capabilities.compute_units;
  const auto run = [&](Launch& one, int64_t first, int64_t count) {
    one.indices("wave", {first, first + count})
        .run_groups(count, group_size, 2 * count * terms_per_group);
  };
  int64_t first = 0;
  for (; groups - first > wave; first += wave) {
    Launch copy = launch;
    run(copy, first, wave);
  }
  run(launch, first, groups - first);
}

}  // namespace torch_vk::ops
