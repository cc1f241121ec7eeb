#pragma once

#include <c10/core/Scalar.h>
#include <c10/core/ScalarType.h>

namespace torch_vk {

/// How glsl/dtypes.glsl knows a dtype.
struct GlslDtype {
  const char* suffix;   ///< of its load and store functions
  const char* value;    ///< the type that it computes in
  const char* vector;   ///< four such values
  at::ScalarType wide;  ///< the dtype that holds such a value
};

/// Throws for a dtype that kernels do not know.
GlslDtype glsl_dtype(at::ScalarType dtype);

/// Whether kernels can compute with the dtype. Tensors of every dtype can be stored and copied.
bool is_computable(at::ScalarType dtype);

/// float for the 16-bit floats, int for the narrow integers and bool, otherwise the dtype itself.
inline at::ScalarType widened(at::ScalarType dtype) { return glsl_dtype(dtype).wide; }

/// The value as the dtype stores it. Throws the CPU's error if it does not fit.
at::Scalar checked_cast(const at::Scalar& value, at::ScalarType dtype);

}  // namespace torch_vk
