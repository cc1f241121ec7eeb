// What the kernels take, and the generator's state on its way from one pass to the other.

#include "ops/flash/calls.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/scalar_tensor.h>

#include <cmath>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "kernel/launch.h"

namespace torch_vk::ops::flash {
namespace {

/// The seed and the offset. They stay on the host, where the backward pass reads them without
/// waiting, unless each replay has its own.
std::pair<at::Tensor, at::Tensor> as_tensors(PhiloxState state) {
  if (current_recorder() == nullptr) {
    return {at::scalar_tensor(static_cast<int64_t>(state.seed), at::kLong),
            at::scalar_tensor(static_cast<int64_t>(state.offset), at::kLong)};
  }
  std::pair words(allocate_tensor({}, at::kLong), allocate_tensor({}, at::kLong));
  Launch("ops/flash/store_philox.comp", at::kLong)
      .philox(state)
      .result("seed", words.first, Describe::Address)
      .result("offset", words.second, Describe::Address)
      .run(1);
  return words;
}

}  // namespace

bool has_kernel(const Attention& call) {
  const auto& [query, key, value, mask] = std::tie(call.query, call.key, call.value, call.mask);
  const at::ScalarType dtype = query.scalar_type();
  const auto fits = [&](const at::Tensor& tensor) {
    return tensor.is_privateuseone() && !tensor.is_nested() && tensor.layout() == at::kStrided &&
           tensor.dim() == 4 && tensor.scalar_type() == dtype && tensor.numel() > 0 &&
           tensor.size(0) == query.size(0) && tensor.size(3) <= flash::kLargestHead;
  };
  if ((dtype != at::kFloat && dtype != at::kHalf && dtype != at::kBFloat16) || !fits(query) ||
      !fits(key) || !fits(value)) {
    return false;
  }
  return key.size(3) == query.size(3) && key.sizes().slice(0, 3) == value.sizes().slice(0, 3) &&
         query.size(1) % key.size(1) == 0 && call.dropout >= 0 && call.dropout <= 1 &&
         (!mask.defined() ||
          (!mask.is_nested() && mask.layout() == at::kStrided && mask.device() == query.device() &&
           at::is_expandable_to(mask.sizes(), call.score_shape())));
}

Attention checked_call(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                       const at::Tensor& mask, double dropout_p, bool is_causal,
                       std::optional<double> scale) {
  Attention call{.query = query,
                 .key = key,
                 .value = value,
                 .mask = mask,
                 .causal = is_causal,
                 .dropout = dropout_p};
  TORCH_CHECK(has_kernel(call) &&
                  (!mask.defined() || mask.scalar_type() == at::kFloat ||
                   mask.scalar_type() == at::kBool || mask.scalar_type() == query.scalar_type()),
              "fused attention does not take these arguments; call scaled_dot_product_attention");
  call.scale = scale.value_or(1 / std::sqrt(static_cast<double>(query.size(3))));
  return call;
}

Attention with_philox(Attention call, const at::Tensor& seed, const at::Tensor& offset) {
  if (call.dropout > 0 && seed.is_privateuseone()) {
    for (const at::Tensor* word : {&seed, &offset}) {
      check_shape("philox_seed and philox_offset", *word, {});
      check_dtype(*word, at::kLong);
    }
    call.stored_seed = seed;
    call.stored_offset = offset;
  } else if (call.dropout > 0) {
    call.philox = {.seed = static_cast<uint64_t>(seed.item<int64_t>()),
                   .offset = static_cast<uint64_t>(offset.item<int64_t>())};
  }
  return call;
}

void check_results(const Attention& call, const at::Tensor& grad, const at::Tensor& result,
                   const at::Tensor& logsumexp) {
  const at::Tensor& query = call.query;
  const std::array shape{query.size(0), query.size(1), query.size(2), call.value.size(3)};
  check_shape("grad_out", grad, shape);
  check_shape("out", result, shape);
  check_shape("logsumexp", logsumexp, query.sizes().slice(0, 3));
  check_dtype(grad, query.scalar_type());
  check_dtype(result, query.scalar_type());
  check_dtype(logsumexp, at::kFloat);
}

std::pair<at::Tensor, at::Tensor> draw_philox(Attention& call) {
  if (call.dropout == 0) {  // Compiled code expects them all the same.
    return {allocate_tensor({}, at::kLong), allocate_tensor({}, at::kLong)};
  }
  call.philox = next_philox_state(std::nullopt);
  return as_tensors(call.philox);
}

}  // namespace torch_vk::ops::flash
