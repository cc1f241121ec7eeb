// PyTorch hands an add-on device's convolutions to two operators that the CPU lacks. The CPU route
// needs them for float64 on a device without it.

#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <torch/library.h>

namespace torch_vk::ops {
namespace {

std::tuple<at::Tensor, at::Tensor, at::Tensor> gradients_on_cpu(
    const at::Tensor& grad_output, const at::Tensor& input, const at::Tensor& weight,
    at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
    at::IntArrayRef output_padding, int64_t groups, std::array<bool, 3> output_mask) {
  const std::array bias_sizes{grad_output.size(1)};
  return at::convolution_backward(grad_output, input, weight, at::IntArrayRef(bias_sizes), stride,
                                  padding, dilation, transposed, output_padding, groups,
                                  output_mask);
}

TORCH_LIBRARY_IMPL(aten, CPU, library) {
  library.impl("convolution_overrideable", &at::convolution);
  library.impl("convolution_backward_overrideable", &gradients_on_cpu);
}

}  // namespace
}  // namespace torch_vk::ops
