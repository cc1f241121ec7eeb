#pragma once

#include <ATen/TensorIterator.h>

namespace torch_vk::ops {

/// Makes a copy whose source's fastest dimension is not the target's, with both sides coalesced.
/// False if it is no such copy.
bool try_transposing(const at::TensorIteratorBase& iter);

}  // namespace torch_vk::ops
