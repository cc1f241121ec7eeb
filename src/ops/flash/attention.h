#pragma once

#include <ATen/core/Tensor.h>

#include <array>

#include "backend/generator.h"

namespace torch_vk::ops::flash {

inline constexpr int64_t kLargestHead = 512;

/// One call, already checked. Tensors are [batch, head, position, feature], and none is empty.
struct Attention {
  at::Tensor query;
  at::Tensor key;
  at::Tensor value;
  at::Tensor mask;  ///< additive or boolean, and broadcast to the scores; may be undefined
  bool causal = false;
  double scale = 1;
  double dropout = 0;
  PhiloxState philox{};
  /// In its place, if it is on the device.
  at::Tensor stored_seed;
  at::Tensor stored_offset;

  std::array<int64_t, 4> score_shape() const {
    return {query.size(0), query.size(1), query.size(2), key.size(2)};
  }
  int64_t heads_per_key() const { return query.size(1) / key.size(1); }
};

}  // namespace torch_vk::ops::flash
