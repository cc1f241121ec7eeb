// A random permutation is the order of random keys.

#include <ATen/MemoryOverlap.h>
#include <ATen/native/TensorFactories.h>

#include <bit>

#include "backend/allocator.h"
#include "engines/sort/order.h"
#include "generated/sort.h"
#include "kernel/launch.h"

namespace torch_vk::ops {

at::Tensor& randperm_generator_out(int64_t n, std::optional<at::Generator> generator,
                                   at::Tensor& out) {
  TORCH_CHECK(n >= 0, "n must be non-negative, got ", n);
  TORCH_CHECK_NOT_IMPLEMENTED(out.scalar_type() != at::kBool,
                              "randperm is not implemented for Bool");
  at::native::check_supported_max_int_with_precision(n, out);
  at::assert_no_internal_overlap(out.resize_({n}));
  // Among 63-bit keys, ties are too rare to favour any order.
  const at::Tensor keys = allocate_tensor({n}, at::kLong).random_(std::move(generator));
  // Their first few bytes leave only short runs to settle.
  const int64_t bytes = ceil_div(static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(n))), 8);
  const int64_t bits = std::min<int64_t>(8 * bytes, 31);
  const at::Tensor upper_halves = keys.view(at::kInt).slice(0, 1, std::nullopt, 2);
  const Ranked sorted =
      sort_rows(upper_halves.bitwise_right_shift(31 - bits), Bounds{0, (int64_t{1} << bits) - 1});
  Launch("ops/sort/permutation.comp", at::kLong)
      .input("keys", keys, Describe::Address)
      .input("heads", sorted.values, Describe::Address)
      .input("order", sorted.positions, Describe::Address)
      .result("permutation", out)
      .run(n);
  return out;
}

}  // namespace torch_vk::ops
