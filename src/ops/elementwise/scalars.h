#pragma once

// A caller's number as the CPU's kernel holds it. Each throws the CPU's error if it does not fit.

#include <ATen/OpMathType.h>

#include "backend/dtypes.h"
#include "ops/elementwise/elementwise.h"

namespace torch_vk::ops {

/// In the iterator's common dtype.
inline NamedScalar stored(const at::TensorIteratorBase& iter, Literal name,
                          const at::Scalar& value) {
  return {name, checked_cast(value, iter.common_dtype())};
}

/// The same, but in float32 beside 16-bit floats.
inline NamedScalar computed(const at::TensorIteratorBase& iter, Literal name,
                            const at::Scalar& value) {
  return {name, checked_cast(value, at::toOpMathType(iter.common_dtype()))};
}

}  // namespace torch_vk::ops
