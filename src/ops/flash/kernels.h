#pragma once

#include <tuple>

#include "ops/flash/attention.h"

namespace torch_vk::ops::flash {

/// False where PyTorch's composed attention is faster.
bool is_worth_fusing(const Attention& attention);

/// The result, laid out like the query, and each row's logsumexp.
std::tuple<at::Tensor, at::Tensor> attend(const Attention& attention);

/// The gradients of query, key and value, each laid out like its tensor.
std::tuple<at::Tensor, at::Tensor, at::Tensor> attend_backward(const Attention& attention,
                                                               const at::Tensor& grad,
                                                               const at::Tensor& result,
                                                               const at::Tensor& logsumexp,
                                                               const View& grad_logsumexp = {});

/// What dropout multiplies each weight by, in float32.
at::Tensor dropout_factors(const Attention& attention);

}  // namespace torch_vk::ops::flash
