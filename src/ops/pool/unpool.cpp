// Putting values back where max pooling found them.

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/index/indexing.h"
#include "generated/pool.h"
#include "ops/pool/window.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadIndex{FaultKind::Raises::RuntimeError,
                              "Found an invalid max index: {value} (output volumes are of size "
                              "{limit})"};

/// [batch, channels, positions], copied if the positions have no common stride.
at::Tensor as_planes(const at::Tensor& tensor, int64_t axes) {
  const at::Tensor planes = tensor.flatten(-axes);
  return planes.dim() == 2 ? planes.unsqueeze(0) : planes;
}

at::Tensor unpool(int64_t axes, const at::Tensor& self, const at::Tensor& indices,
                  at::IntArrayRef output_size) {
  TORCH_CHECK(indices.scalar_type() == at::kLong,
              "elements in indices should be type int64 but got: ", indices.scalar_type());
  TORCH_CHECK(std::ssize(output_size) == axes, "There should be exactly ", axes,
              " elements in output_size, but got ", output_size.size());
  TORCH_CHECK(self.dim() < 2 || self.size(1) > 0,
              "Expected input to have non-zero size for non-batch dimensions, but got ",
              self.sizes());
  PoolWindow(axes).check_input(self);
  check_shape("indices", indices, self.sizes());
  View::Extents shape(self.sizes());
  std::ranges::copy(output_size, shape.end() - axes);
  const bool is_image = axes == 2 && self.dim() == 4;
  at::Tensor out =
      allocate_tensor(shape, self.scalar_type(),
                      is_image ? self.suggest_memory_format() : at::MemoryFormat::Contiguous);
  if (out.numel() == 0) {
    return out;
  }

  const at::Tensor values = as_planes(self, axes);
  const at::Tensor places = as_planes(indices, axes);
  const at::Tensor result = as_planes(out, axes);
  TORCH_CHECK(values.size(2) < UINT32_MAX, "max_unpool: a plane of the input is too large");
  const at::Tensor claims =
      allocate_strided_tensor(result.sizes(), result.strides(), at::kInt).zero_();
  Launch("ops/pool/unpool.comp", at::kInt)
      .input("indices", places, Describe::Strides)
      .output("claims", claims)
      .may_fault(kBadIndex)
      .run_over(places);
  Launch("ops/pool/unpool.comp", self.scalar_type())
      .input("claims", claims, Describe::Strides)
      .input("source", values, Describe::Strides)
      .output("result", result, Describe::Strides)
      .run_over(result);
  return out;
}

/// The indices alone do not tell which windows reach an input, so this scatters.
at::Tensor fractional_gradient(int64_t axes, const at::Tensor& grad_output, const at::Tensor& self,
                               at::IntArrayRef output_size, const at::Tensor& indices) {
  PoolWindow(axes).check_input(self);
  TORCH_CHECK(std::ssize(output_size) == axes, "output_size must have ", axes, " elements");
  View::Extents shape(self.sizes());
  std::ranges::copy(output_size, shape.end() - axes);
  check_shape("grad_output", grad_output, shape);
  check_shape("indices", indices, shape);
  check_dtype(grad_output, self.scalar_type());
  check_dtype(indices, at::kLong);
  at::Tensor grad_input = allocate_tensor(self.sizes(), self.scalar_type()).zero_();
  index_along(as_planes(grad_input, axes), 2, as_planes(indices, axes), kIndexRuntimeError)
      .scatter(as_planes(grad_output, axes), Combine::Add);
  return grad_input;
}

}  // namespace

at::Tensor max_unpool2d(const at::Tensor& self, const at::Tensor& indices,
                        at::IntArrayRef output_size) {
  return unpool(2, self, indices, output_size);
}

at::Tensor& max_unpool2d_out(const at::Tensor& self, const at::Tensor& indices,
                             at::IntArrayRef output_size, at::Tensor& out) {
  return copy_result(unpool(2, self, indices, output_size), out);
}

at::Tensor max_unpool3d(const at::Tensor& self, const at::Tensor& indices,
                        at::IntArrayRef output_size, at::IntArrayRef stride,
                        at::IntArrayRef padding) {
  TORCH_CHECK(stride.size() == 3 && padding.size() == 3,
              "There should be exactly three elements in stride and in padding, but got ", stride,
              " and ", padding);
  TORCH_CHECK(std::ranges::min(stride) > 0, "strides should be greater than zero, but got ",
              stride);
  return unpool(3, self, indices, output_size);
}

at::Tensor& max_unpool3d_out(const at::Tensor& self, const at::Tensor& indices,
                             at::IntArrayRef output_size, at::IntArrayRef stride,
                             at::IntArrayRef padding, at::Tensor& out) {
  return copy_result(ops::max_unpool3d(self, indices, output_size, stride, padding), out);
}

void fractional_max_pool2d_backward_grad_input(
    const at::Tensor& grad_output, const at::Tensor& self, at::IntArrayRef /*kernel_size*/,
    at::IntArrayRef output_size, const at::Tensor& indices, const at::Tensor& grad_input) {
  grad_input.copy_(fractional_gradient(2, grad_output, self, output_size, indices));
}

at::Tensor fractional_max_pool3d_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                          at::IntArrayRef /*kernel_size*/,
                                          at::IntArrayRef output_size, const at::Tensor& indices) {
  return fractional_gradient(3, grad_output, self, output_size, indices);
}

at::Tensor& fractional_max_pool3d_backward_grad_input(
    const at::Tensor& grad_output, const at::Tensor& self, at::IntArrayRef /*kernel_size*/,
    at::IntArrayRef output_size, const at::Tensor& indices, at::Tensor& grad_input) {
  return copy_result(fractional_gradient(3, grad_output, self, output_size, indices), grad_input);
}

}  // namespace torch_vk::ops
