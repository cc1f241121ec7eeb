#pragma once

#include <ATen/SparseCsrTensorUtils.h>
#include <ATen/core/Tensor.h>

namespace torch_vk {

using at::sparse_csr::is_sparse_compressed;

/// In any of the five layouts.
inline bool is_sparse(const at::Tensor& tensor) {
  return tensor.is_sparse() || is_sparse_compressed(tensor);
}

/// Gives `out` the shape, the indices and the values of a tensor of its layout and device.
at::Tensor& replace_contents(at::Tensor& out, const at::Tensor& result);

/// For a tensor on the host, whose kernels would follow a bad index out of its memory.
void check_indices_in_range(const at::Tensor& sparse);

}  // namespace torch_vk
