#pragma once

#include <ATen/TensorIterator.h>

#include <algorithm>

namespace torch_vk {

/// A bit for each input that stays the same along the iterator's dimensions [first, end). A kernel
/// that knows this when it is compiled needs no branch, and can have all its loads under way at
/// once.
inline int64_t broadcast_inputs(const at::TensorIteratorBase& iter, int64_t first, int64_t end) {
  int64_t bits = 0;
  for (int input = 0; input < iter.ninputs(); ++input) {
    const at::IntArrayRef strides = iter.strides(iter.noutputs() + input).slice(first, end - first);
    bits |= static_cast<int64_t>(std::ranges::count(strides, 0) == end - first) << input;
  }
  return bits;
}

}  // namespace torch_vk
