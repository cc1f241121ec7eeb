#pragma once

#include <ATen/core/Tensor.h>

#include <tuple>

#include "backend/generator.h"

namespace torch_vk::ops::flash {

/// One call, already checked. Tensors are [batch, head, position, feature], and none is empty.
struct Attention {
  at::Tensor query;
  at::Tensor key;
  at::Tensor value;
  at::Tensor mask;  ///< additive, and broadcast to the scores; may be undefined
  bool causal = false;
  double scale = 1;
  double dropout = 0;
  PhiloxState philox{};
};

/// A workgroup holds `rows` of one sequence, and takes the other in steps of `tile`.
struct Tiling {
  int64_t mma_size = 0;  ///< of the cooperative matrices; 0 for the FMA loop
  int64_t head = 0;      ///< the features, padded
  int64_t rows = 0;
  int64_t tile = 0;
  int64_t forward_tile = 0;
  int64_t workgroup_size = 0;
};

inline constexpr int64_t kLargestHead = 128;

Tiling choose_tiling(const at::Tensor& query, const at::Tensor& value);

/// The result, laid out like the query, and each row's logsumexp.
std::tuple<at::Tensor, at::Tensor> attend(const Attention& attention);

/// The gradients of query, key and value, each laid out like its tensor.
std::tuple<at::Tensor, at::Tensor, at::Tensor> attend_backward(const Attention& attention,
                                                               const at::Tensor& grad,
                                                               const at::Tensor& result,
                                                               const at::Tensor& logsumexp);

/// What dropout multiplies each weight by, in float32.
at::Tensor dropout_factors(const Attention& attention);

}  // namespace torch_vk::ops::flash
