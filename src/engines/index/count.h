#pragma once

#include <ATen/core/Tensor.h>

#include "kernel/launch.h"

namespace torch_vk {

/// Runs a kernel that includes count.glsl, and gives how many points it puts in each bin. They are
/// int32 if that is enough, unless they must be `wide`.
at::Tensor count_bins(Launch& launch, int64_t points, int64_t bins, bool wide = false);

/// The same for how often a vector of indices names each of `size` positions.
at::Tensor count_indices(const at::Tensor& index, int64_t size, bool wide = false);

}  // namespace torch_vk
