#include "engines/matrix/packed.h"

#include <bit>

#include "engines/elementwise/float8.h"
#include "engines/matrix/epilogue.h"
#include "engines/reduce/team.h"

namespace torch_vk {
namespace {

int64_t bits_of(const PackedWeights& weights) { return weights.scales.defined() ? 4 : 8; }

/// The weights in the 16 bytes that packed_gemv.comp loads at once.
int64_t step_of(const PackedWeights& weights) { return 128 / bits_of(weights); }

}  // namespace

bool can_multiply(const PackedWeights& weights, int64_t depth) {
  const View& bytes = weights.bytes;
  const int64_t groups = weights.scales.defined() ? weights.scales.sizes[1] : 1;
  return depth > 0 && depth % (groups * step_of(weights)) == 0 && bytes.address % 16 == 0 &&
         bytes.strides[1] == 1 && (bytes.sizes[0] == 1 || bytes.strides[0] == bytes.sizes[1]);
}

Gemm packed_product(const View& a, const PackedWeights& weights, const Epilogue& epilogue) {
  // Tiles are planned as for the matrix that the weights stand for.
  const int64_t depth = a.sizes[2];
  View b = weights.bytes.restride({1, weights.bytes.sizes[0], depth}, {0, depth, 1});
  b.dtype = a.dtype;
  b.address = 0;
  return {.a = a, .b = b, .packed = weights, .epilogue = epilogue};
}

void bind_packed(Launch& launch, const PackedWeights& weights, const GemmShape& shape) {
  View bytes = weights.bytes;
  if (is_float8(bytes.dtype)) {
    bind_float8(launch, bytes.dtype);
  }
  bytes.dtype = at::kByte;
  launch.define("PACKED_BITS", bits_of(weights))
      .input("b", bytes, Describe::Address)
      .input("scales", weights.scales, Describe::Strides)
      .input("zeros", weights.zeros, Describe::Strides)
      .input("codes", weights.codes, Describe::Address)
      .index("weights", shape.columns * shape.depth);  // so that Index is wide enough
  if (weights.scales.defined()) {
    const int64_t groups = weights.scales.sizes[1];
    launch.divisors("grouping", {shape.depth / groups, groups});
  }
}

void run_packed_gemv(const Gemm& problem, const PackedWeights& weights, const GemmShape& shape) {
  const int64_t steps = shape.depth / step_of(weights);
  Teams teams(ceil_div(shape.columns, 4), steps, /*strided=*/false, tuning().packed_gemv_steps,
              kWorkgroupSize);
  teams.fill_device(steps);
  Launch launch("engines/matrix/packed_gemv.comp", problem.a.dtype);
  bind_epilogue(launch, problem.epilogue, shape);
  bind_packed(launch, weights, shape);
  teams.bind(launch)
      .define("FEW", static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(shape.rows))))
      .define("WIDE_VECTORS", static_cast<int64_t>(problem.a.element_size() == 2 &&
                                                   problem.a.is_vectorizable(2, 8)))
      .input("a", problem.a, Describe::Strides)
      .index("depth", shape.depth)
      .run_workgroups(teams.workgroups(), kWorkgroupSize, {shape.terms(), Throughput::WideTiles});
}

}  // namespace torch_vk
