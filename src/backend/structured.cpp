#include "backend/structured.h"

#include <ATen/native/Resize.h>

#include "backend/allocator.h"

namespace torch_vk {

void StructuredOutput::prepare(Form form, at::IntArrayRef sizes, at::IntArrayRef strides,
                               const at::TensorOptions& options, bool exact_strides) {
  const at::ScalarType dtype = options.dtype().toScalarType();
  if (form == Form::Functional) {
    tensor_ = strides.empty() ? allocate_tensor(sizes, dtype, options.memory_format_opt())
                              : allocate_strided_tensor(sizes, strides, dtype);
    return;
  }
  TORCH_CHECK(tensor_.scalar_type() == dtype, "Expected out tensor to have dtype ", options.dtype(),
              ", but got ", tensor_.dtype(), " instead");
  TORCH_CHECK(tensor_.device() == options.device(), "Expected out tensor to have device ",
              options.device(), ", but got ", tensor_.device(), " instead");
  if (form == Form::InPlace) {
    TORCH_CHECK(tensor_.sizes() == sizes, "Bad in-place call: input tensor size ", tensor_.sizes(),
                " and output tensor size ", sizes, " should match");
  } else if (at::native::resize_output(tensor_, sizes)) {
    if (!strides.empty()) {
      tensor_.as_strided_(sizes, strides);
    } else if (const auto format = options.memory_format_opt()) {
      tensor_.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    }
  }
  if (exact_strides && tensor_.strides() != strides) {
    temporary_ = allocate_strided_tensor(sizes, strides, dtype);
  }
}

at::Tensor StructuredOutput::finish() {
  if (temporary_.defined()) {
    tensor_.copy_(temporary_);
  }
  return std::move(tensor_);
}

}  // namespace torch_vk
