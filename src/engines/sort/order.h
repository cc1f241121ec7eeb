#pragma once

#include <ATen/core/Tensor.h>

namespace torch_vk {

/// For each row along the last dimension, the int64 positions of its first `keep` elements in
/// sorted order. Equal elements stay in their order, zeros are equal, and NaN is the largest value.
at::Tensor sorted_order(const at::Tensor& rows, int64_t keep, bool descending = false);

inline at::Tensor sorted_order(const at::Tensor& rows) { return sorted_order(rows, rows.size(-1)); }

/// Along the last dimension, whether each element differs from the one before it, as the first
/// does.
at::Tensor run_starts(const at::Tensor& rows);

}  // namespace torch_vk
