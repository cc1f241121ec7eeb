#include <ATen/native/FractionalMaxPooling.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/elementwise/channels.h"
#include "generated/pool.h"
#include "kernel/dtypes.h"
#include "ops/pool/window.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadSample{FaultKind::Raises::RuntimeError,
                               "the random sample {number} puts a window outside the input"};

Launch& bind_maxima(Launch& launch, const PoolWindow& window, const at::Tensor& self,
                    const at::Tensor& out, const at::Tensor& indices) {
  return window.bind(launch, self, out)
      .input("source", window.volume(self), Describe::Strides)
      .output("result", window.volume(out), Describe::Strides)
      .output("indices", window.volume(indices), Describe::Strides);
}

void forward(const PoolWindow& window, const at::Tensor& self, const at::Tensor& out,
             const at::Tensor& indices) {
  const at::ScalarType dtype = self.scalar_type();
  TORCH_CHECK_NOT_IMPLEMENTED(dtype != at::kBool && !c10::isBarebonesUnsignedType(dtype),
                              "max pooling is not implemented for ", dtype);
  Launch launch("ops/pool/max_pool.comp", dtype);
  window.run_forward(bind_maxima(launch, window, self, out, indices), self, out, indices);
}

/// The distance between windows, divided on the host: a GPU may round a quotient differently.
at::Scalar fractional_step(int64_t room, int64_t windows, at::ScalarType dtype) {
  const auto rounded = [&](double value) { return checked_cast(value, dtype).toDouble(); };
  return rounded(rounded(static_cast<double>(room)) /
                 rounded(static_cast<double>(std::max<int64_t>(windows - 1, 1))));
}

template <int64_t Axes>
void fractional_forward(const at::Tensor& self, at::IntArrayRef kernel_size,
                        const at::Tensor& samples, const at::Tensor& out,
                        const at::Tensor& indices) {
  at::native::fractional_max_pool_check_shape<Axes>(self, samples);
  if (out.numel() == 0) {
    return;
  }
  constexpr std::array<Literal, 3> kSteps = {"width_step", "height_step", "depth_step"};
  Launch launch("ops/pool/max_pool.comp", self.scalar_type());
  for (int64_t back = 0; back < 3; ++back) {
    const int64_t room = back < Axes ? self.size(-1 - back) - kernel_size[Axes - 1 - back] : 0;
    launch.scalar(kSteps[back], fractional_step(room, out.size(-1 - back), self.scalar_type()));
  }
  launch.input("samples", samples, Describe::Strides).may_fault(kBadSample);
  // Each channel has windows of its own.
  const PoolWindow window(Axes, kernel_size, {}, 0);
  bind_maxima(launch, window, self, out, indices).run_over(window.volume(out), window.work(out));
}

void backward(const PoolWindow& window, const at::Tensor& grad_output, const at::Tensor& indices,
              const at::Tensor& grad_input) {
  check_shape("indices", indices, grad_output.sizes());
  check_dtype(indices, at::kLong);
  Launch launch("ops/pool/max_pool_backward.comp", grad_input.scalar_type());
  window.bind(launch, grad_input, grad_output)
      .input("grad", window.volume(grad_output), Describe::Strides)
      .input("indices", window.volume(indices), Describe::Strides)
      .output("grad_input", window.volume(grad_input), Describe::Strides);
  run_over_channels(launch, window.volume(grad_input),
                    {window.volume(grad_output), window.volume(indices)}, window.work(grad_output));
}

/// In the memory format of `like`. 3-D max pooling knows channels-last even without a batch.
at::Tensor allocate_volume(const at::Tensor& like, at::IntArrayRef shape, at::ScalarType dtype) {
  if (like.dim() == 5) {
    return allocate_tensor(shape, dtype, like.suggest_memory_format());
  }
  if (like.is_contiguous() || !like.permute({1, 2, 3, 0}).is_contiguous()) {
    return allocate_tensor(shape, dtype);
  }
  const int64_t row = shape[3] * shape[0];
  return allocate_strided_tensor(shape, {1, shape[2] * row, row, shape[0]}, dtype);
}

}  // namespace

void max_pool2d_with_indices_out(const at::Tensor& self, at::IntArrayRef kernel_size,
                                 at::IntArrayRef stride, at::IntArrayRef padding,
                                 at::IntArrayRef dilation, bool /*ceil_mode*/,
                                 const at::Tensor& out, const at::Tensor& indices) {
  forward(PoolWindow(2, kernel_size, stride, padding, dilation), self, out, indices);
}

void max_pool2d_with_indices_backward_grad_input(
    const at::Tensor& grad_output, const at::Tensor& /*self*/, at::IntArrayRef kernel_size,
    at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool /*ceil_mode*/,
    const at::Tensor& indices, const at::Tensor& grad_input) {
  backward(PoolWindow(2, kernel_size, stride, padding, dilation), grad_output, indices, grad_input);
}

std::tuple<at::Tensor, at::Tensor> max_pool3d_with_indices(
    const at::Tensor& self, at::IntArrayRef kernel_size, at::IntArrayRef stride,
    at::IntArrayRef padding, at::IntArrayRef dilation, bool ceil_mode) {
  const PoolWindow window(3, kernel_size, stride, padding, dilation);
  const View::Extents shape = window.pooled_shape(self, ceil_mode);
  const at::Tensor out = allocate_volume(self, shape, self.scalar_type());
  const at::Tensor indices = allocate_volume(self, shape, at::kLong);
  forward(window, self, out, indices);
  return {out, indices};
}

std::tuple<at::Tensor&, at::Tensor&> max_pool3d_with_indices_out(
    const at::Tensor& self, at::IntArrayRef kernel_size, at::IntArrayRef stride,
    at::IntArrayRef padding, at::IntArrayRef dilation, bool ceil_mode, at::Tensor& out,
    at::Tensor& indices) {
  const auto [values, positions] =
      ops::max_pool3d_with_indices(self, kernel_size, stride, padding, dilation, ceil_mode);
  return {copy_result(values, out), copy_result(positions, indices)};
}

at::Tensor max_pool3d_with_indices_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                            at::IntArrayRef kernel_size, at::IntArrayRef stride,
                                            at::IntArrayRef padding, at::IntArrayRef dilation,
                                            bool ceil_mode, const at::Tensor& indices) {
  const PoolWindow window(3, kernel_size, stride, padding, dilation);
  check_shape("grad_output", grad_output, window.pooled_shape(self, ceil_mode));
  at::Tensor grad_input = allocate_volume(self, self.sizes(), self.scalar_type());
  backward(window, grad_output, indices, grad_input);
  return grad_input;
}

at::Tensor& max_pool3d_with_indices_backward_grad_input(
    const at::Tensor& grad_output, const at::Tensor& self, at::IntArrayRef kernel_size,
    at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool ceil_mode,
    const at::Tensor& indices, at::Tensor& grad_input) {
  return copy_result(ops::max_pool3d_with_indices_backward(grad_output, self, kernel_size, stride,
                                                           padding, dilation, ceil_mode, indices),
                     grad_input);
}

void fractional_max_pool2d_output(const at::Tensor& self, at::IntArrayRef kernel_size,
                                  at::IntArrayRef /*output_size*/, const at::Tensor& random_samples,
                                  const at::Tensor& output, const at::Tensor& indices) {
  fractional_forward<2>(self, kernel_size, random_samples, output, indices);
}

void fractional_max_pool3d_output(const at::Tensor& self, at::IntArrayRef kernel_size,
                                  at::IntArrayRef /*output_size*/, const at::Tensor& random_samples,
                                  const at::Tensor& output, const at::Tensor& indices) {
  fractional_forward<3>(self, kernel_size, random_samples, output, indices);
}

void adaptive_max_pool2d_out(const at::Tensor& self, at::IntArrayRef /*output_size*/,
                             const at::Tensor& out, const at::Tensor& indices) {
  forward(PoolWindow(2), self, out, indices);
}

void adaptive_max_pool2d_backward_grad_input(const at::Tensor& grad_output,
                                             const at::Tensor& /*self*/, const at::Tensor& indices,
                                             const at::Tensor& grad_input) {
  backward(PoolWindow(2), grad_output, indices, grad_input);
}

void adaptive_max_pool3d_out(const at::Tensor& self, at::IntArrayRef /*output_size*/,
                             const at::Tensor& out, const at::Tensor& indices) {
  forward(PoolWindow(3), self, out, indices);
}

void adaptive_max_pool3d_backward_grad_input(const at::Tensor& grad_output,
                                             const at::Tensor& /*self*/, const at::Tensor& indices,
                                             const at::Tensor& grad_input) {
  backward(PoolWindow(3), grad_output, indices, grad_input);
}

}  // namespace torch_vk::ops
