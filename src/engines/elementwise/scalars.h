#pragma once

// A caller's number as the CPU's kernel holds it. Each throws the CPU's error if it does not fit.

#include <ATen/OpMathType.h>

#include "engines/elementwise/elementwise.h"
#include "kernel/dtypes.h"

namespace torch_vk {

/// In the iterator's common dtype.
inline at::Scalar stored(const at::TensorIteratorBase& iter, const at::Scalar& value) {
  return checked_cast(value, iter.common_dtype());
}

/// The same, but in float32 beside 16-bit floats.
inline at::Scalar computed(const at::TensorIteratorBase& iter, const at::Scalar& value) {
  return checked_cast(value, at::toOpMathType(iter.common_dtype()));
}

}  // namespace torch_vk
