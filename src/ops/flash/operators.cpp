// scaled_dot_product_attention asks a stub which backend to use, and calls the "overrideable"
// operators for ours. Whatever they do not cover takes PyTorch's composed attention.

#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/_safe_softmax.h>
#include <ATen/ops/_scaled_dot_product_fused_attention_overrideable.h>
#include <ATen/ops/_scaled_dot_product_fused_attention_overrideable_backward_ops.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/scaled_dot_product_attention_native.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/accumulate.h>

#include <algorithm>
#include <limits>

#include "backend/transforms.h"
#include "engines/autotune/autotune.h"
#include "generated/flash.h"
#include "kernel/launch.h"
#include "ops/flash/calls.h"
#include "ops/flash/decoding.h"
#include "ops/flash/kernels.h"
#include "ops/flash/layout.h"

namespace torch_vk::ops {
namespace {

using flash::Attention;
using flash::checked_call;
using flash::kGate;
using Gradients = std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor>;

constexpr const char* kForward = "_scaled_dot_product_fused_attention_overrideable";
constexpr const char* kBackward = "_scaled_dot_product_fused_attention_overrideable_backward";

bool needs_gradient(const at::Tensor& tensor) {
  return tensor.defined() && tensor.requires_grad() && at::GradMode::is_enabled();
}

bool is_boolean(const at::Tensor& mask) {
  return mask.defined() && mask.scalar_type() == at::kBool;
}

Autotuned tuned_for(const Attention& call, bool backward, Trial trial) {
  const auto shape = call.score_shape();
  const auto describe = [&] {
    const at::ScalarType dtype = call.query.scalar_type();
    return Problem{.kind = !backward && flash::is_decoding(call) ? ProblemKind::Decoding
                           : flash::matrix_layout(dtype)         ? ProblemKind::MmaAttention
                                                                 : ProblemKind::FmaAttention,
                   .dtype = dtype,
                   // What fits the registers depends on the width of a head.
                   .variant = ceil_div(call.key.size(3), 64) << 2 |
                              variant_of({backward, call.heads_per_key() > 1}),
                   .sizes = {shape[0] * shape[1], shape[2], shape[3], call.key.size(3)}};
  };
  return {2 * c10::multiply_integers(shape) * call.key.size(3), describe, trial};
}

/// The gradients from operators that autograd can follow. This stores all the scores.
Gradients composed_backward(const Attention& call, const at::Tensor& grad, bool for_mask) {
  const c10::DeviceGuard device(call.query.device());
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const int64_t key_heads = call.key.size(1);
  const int64_t heads_per_key = call.query.size(1) / key_heads;
  const at::Tensor query = call.query.to(at::kFloat) * call.scale;
  const at::Tensor key = call.key.to(at::kFloat).repeat_interleave(heads_per_key, 1);
  const at::Tensor value = call.value.to(at::kFloat).repeat_interleave(heads_per_key, 1);
  const at::Tensor upstream = grad.to(at::kFloat);

  at::Tensor scores = query.matmul(key.mT());
  if (call.mask.defined()) {
    // The logarithm of a boolean mask is the additive one.
    scores = scores + (is_boolean(call.mask) ? call.mask.to(at::kFloat).log() : call.mask);
  }
  if (call.causal) {
    const at::Tensor future =
        at::ones(scores.sizes().slice(2), query.options().dtype(at::kBool)).triu(1);
    scores = scores.masked_fill(future, -std::numeric_limits<double>::infinity());
  }
  const at::Tensor weights = at::_safe_softmax(scores, -1);
  const at::Tensor kept = call.dropout > 0 ? weights * flash::dropout_factors(call) : weights;
  const at::Tensor weighted = kept * upstream.matmul(value.mT());
  const at::Tensor grad_scores = weighted - weights * weighted.sum(-1, /*keepdim=*/true);

  const at::ScalarType dtype = call.query.scalar_type();
  const auto sum_heads = [&](const at::Tensor& repeated) {
    return repeated.unflatten(1, {key_heads, heads_per_key}).sum(2).to(dtype);
  };
  return {(grad_scores.matmul(key) * call.scale).to(dtype),
          sum_heads(grad_scores.mT().matmul(query)), sum_heads(kept.mT().matmul(upstream)),
          for_mask && call.mask.defined()
              ? grad_scores.sum_to_size(call.mask.sizes()).to(call.mask.scalar_type())
              : at::Tensor()};
}

}  // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, c10::SymInt, c10::SymInt, at::Tensor,
           at::Tensor, at::Tensor>
_scaled_dot_product_fused_attention_overrideable(const at::Tensor& query, const at::Tensor& key,
                                                 const at::Tensor& value,
                                                 const std::optional<at::Tensor>& attn_bias,
                                                 double dropout_p, bool is_causal,
                                                 bool return_debug_mask,
                                                 std::optional<double> scale) {
  const OperatorScope scope(kForward, kGate, query, key, value, attn_bias);
  TORCH_CHECK_NOT_IMPLEMENTED(!return_debug_mask, "fused attention has no debug mask");
  Attention call = checked_call(query, key, value, attn_bias.value_or(at::Tensor()), dropout_p,
                                is_causal, scale);
  const auto [seed, offset] = flash::draw_philox(call);
  const Autotuned tuned = tuned_for(call, /*backward=*/false,
                                    [&] { return std::vector{std::get<0>(flash::attend(call))}; });
  const auto [result, logsumexp] = flash::attend(call);
  return {result, logsumexp, {}, {}, query.size(2), key.size(2), seed, offset, {}};
}

// NOLINTBEGIN(performance-unnecessary-value-param): the schema passes a SymInt by value
Gradients _scaled_dot_product_fused_attention_overrideable_backward(
    const at::Tensor& grad_out, const at::Tensor& query, const at::Tensor& key,
    const at::Tensor& value, const at::Tensor& attn_bias, std::array<bool, 4> grad_input_mask,
    const at::Tensor& out, const at::Tensor& logsumexp, const at::Tensor& /*cum_seq_q*/,
    const at::Tensor& /*cum_seq_k*/, c10::SymInt /*max_q*/, c10::SymInt /*max_k*/, double dropout_p,
    bool is_causal, const at::Tensor& philox_seed, const at::Tensor& philox_offset,
    std::optional<double> scale) {
  const OperatorScope scope(kBackward, kGate, grad_out, query, key, value, attn_bias, out,
                            logsumexp);
  const Attention call =
      with_philox(checked_call(query, key, value, attn_bias, dropout_p, is_causal, scale),
                  philox_seed, philox_offset);
  flash::check_results(call, grad_out, out, logsumexp);
  if (grad_input_mask[3] && attn_bias.defined()) {
    return composed_backward(call, grad_out, /*for_mask=*/true);
  }
  const Autotuned tuned = tuned_for(call, /*backward=*/true, [&] {
    const auto [for_query, for_key, for_value] =
        flash::attend_backward(call, grad_out, out, logsumexp);
    return std::vector{for_query, for_key, for_value};
  });
  return std::tuple_cat(flash::attend_backward(call, grad_out, out, logsumexp),
                        std::tuple<at::Tensor>());
}
// NOLINTEND(performance-unnecessary-value-param)

/// PyTorch has no derivative for the backward operator.
Gradients _scaled_dot_product_fused_attention_overrideable_backward_autograd(
    c10::DispatchKeySet keys, const at::Tensor& grad_out, const at::Tensor& query,
    const at::Tensor& key, const at::Tensor& value, const at::Tensor& attn_bias,
    std::array<bool, 4> grad_input_mask, const at::Tensor& out, const at::Tensor& logsumexp,
    const at::Tensor& cum_seq_q, const at::Tensor& cum_seq_k, c10::SymInt max_q, c10::SymInt max_k,
    double dropout_p, bool is_causal, const at::Tensor& philox_seed,
    const at::Tensor& philox_offset, std::optional<double> scale) {
  if (!grad_out.defined()) {
    return {};
  }
  const auto is_followed = [](const at::Tensor* tensor) {
    return needs_gradient(*tensor) || (tensor->defined() && tensor->_fw_grad(0).defined());
  };
  if (std::ranges::any_of(std::array{&grad_out, &query, &key, &value, &attn_bias}, is_followed)) {
    const Attention call = checked_call(query, key, value, attn_bias, dropout_p, is_causal, scale);
    return composed_backward(with_philox(call, philox_seed, philox_offset), grad_out,
                             grad_input_mask[3]);
  }
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  return at::_ops::_scaled_dot_product_fused_attention_overrideable_backward::redispatch(
      keys & c10::after_autograd_keyset, grad_out, query, key, value, attn_bias, grad_input_mask,
      out, logsumexp, cum_seq_q, cum_seq_k, std::move(max_q), std::move(max_k), dropout_p,
      is_causal, philox_seed, philox_offset, scale);
}

int64_t _fused_sdp_choice(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                          const std::optional<at::Tensor>& attn_mask, double dropout_p,
                          bool /*is_causal*/, std::optional<double> /*scale*/, bool enable_gqa) {
  const Attention call{.query = query,
                       .key = key,
                       .value = value,
                       .mask = attn_mask.value_or(at::Tensor()),
                       .dropout = dropout_p};
  const at::Context& context = at::globalContext();
  // Programs that ask for another device's fused attention get ours.
  const bool may_fuse = context.userEnabledOverrideableSDP() || context.userEnabledFlashSDP() ||
                        context.userEnabledMemEfficientSDP() || context.userEnabledCuDNNSDP();
  const bool fuses = may_fuse && !is_transformed(query) && !is_transformed(key) &&
                     !is_transformed(value) && !is_transformed(call.mask) &&
                     !needs_gradient(call.mask) && has_kernel(call) &&
                     (enable_gqa || query.size(1) == key.size(1)) &&
                     (!context.userEnabledMathSDP() || flash::is_worth_fusing(call));
  if (fuses) {
    return static_cast<int64_t>(at::SDPBackend::overrideable);
  }
  // The CPU's flash attention takes more than ours, such as float64, and that must run here too.
  const bool may_compose = context.userEnabledMathSDP() || context.userEnabledFlashSDP();
  return static_cast<int64_t>(may_compose ? at::SDPBackend::math : at::SDPBackend::error);
}

/// PyTorch's own would first make a boolean mask additive, in several launches.
at::Tensor scaled_dot_product_attention(const at::Tensor& query, const at::Tensor& key,
                                        const at::Tensor& value,
                                        const std::optional<at::Tensor>& attn_mask,
                                        double dropout_p, bool is_causal,
                                        std::optional<double> scale, bool enable_gqa) {
  if (attn_mask && is_boolean(*attn_mask) &&
      ops::_fused_sdp_choice(query, key, value, attn_mask, dropout_p, is_causal, scale,
                             enable_gqa) == static_cast<int64_t>(at::SDPBackend::overrideable)) {
    return std::get<0>(at::_scaled_dot_product_fused_attention_overrideable(
        query, key, value, attn_mask, dropout_p, is_causal, /*return_debug_mask=*/false, scale));
  }
  return at::native::scaled_dot_product_attention(query, key, value, attn_mask, dropout_p,
                                                  is_causal, scale, enable_gqa);
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(_fused_sdp_choice_stub, &torch_vk::ops::_fused_sdp_choice)
}  // namespace at::native
