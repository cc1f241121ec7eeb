#pragma once

#include <optional>

#include "backend/operator_scope.h"
#include "ops/flash/attention.h"

namespace torch_vk::ops::flash {

inline constexpr Gate kGate{.same_device = true, .any_dtype = true};

bool has_kernel(const Attention& call);

/// Throws unless there is one.
Attention checked_call(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                       const at::Tensor& mask, double dropout_p, bool is_causal,
                       std::optional<double> scale);

/// For what the backward pass takes beside the call's own tensors.
void check_results(const Attention& call, const at::Tensor& grad, const at::Tensor& result,
                   const at::Tensor& logsumexp);

/// Takes a state from the generator for any dropout, and returns its seed and offset.
std::pair<at::Tensor, at::Tensor> draw_philox(Attention& call);

/// The call with those again.
Attention with_philox(Attention call, const at::Tensor& seed, const at::Tensor& offset);

}  // namespace torch_vk::ops::flash
