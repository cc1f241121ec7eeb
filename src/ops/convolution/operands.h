#pragma once

#include "engines/matrix/gemm.h"

namespace torch_vk::ops {

// How the routes of a convolution see their operands.

View::Extents spatial_sizes(const at::Tensor& tensor);

/// [sample, channel, spatial...] as [group, sample, spatial..., channel of the group].
View by_group(const at::Tensor& image, int64_t groups);

/// A weight as [group, output channel, tap..., input channel].
View as_filters(const at::Tensor& weight, int64_t groups);

/// Reverses the dimensions from `first` on.
View flipped(View view, int64_t first);

/// Stores into a result that by_group() has described.
Epilogue with_bias(const View& result, const View& bias);

bool allow_bf16x3(at::ScalarType dtype);
int64_t widest_vector(at::ScalarType dtype);
bool uses_matrix_units(at::ScalarType dtype);

/// A small convolution takes less time than launching copies of its operands.
bool is_worth_copying(const at::Tensor& weight, const at::Tensor& output);

}  // namespace torch_vk::ops
