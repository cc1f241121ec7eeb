#pragma once

#include <ATen/core/Tensor.h>

#include "engines/scan/compaction.h"

namespace torch_vk::ops {

/// Gives the selected elements of `self` those of a vector, which must have enough.
void unpack_into(const at::Tensor& self, const Compaction& selected, const at::Tensor& packed,
                 bool accumulate);

}  // namespace torch_vk::ops
