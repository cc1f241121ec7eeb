#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>

#include "kernel/view.h"

namespace torch_vk {

/// A kernel would convert where the CPU refuses. An undefined tensor passes.
inline void check_dtype(const View& tensor, at::ScalarType dtype) {
  TORCH_CHECK(!tensor.defined() || tensor.dtype == dtype, "expected scalar type ", dtype,
              " but found ", tensor.dtype);
}

inline void check_shape(const char* name, const at::Tensor& tensor, at::IntArrayRef shape) {
  TORCH_CHECK(tensor.sizes() == shape, "expected ", name, " to have shape ", shape, ", but got ",
              tensor.sizes());
}

/// Makes a seldom used out= overload from the functional one.
inline at::Tensor& copy_result(const at::Tensor& result, at::Tensor& out) {
  check_dtype(out, result.scalar_type());
  if (at::native::resize_output(out, result.sizes()) && result.is_non_overlapping_and_dense()) {
    out.as_strided_(result.sizes(), result.strides());
  }
  return out.copy_(result);
}

}  // namespace torch_vk
