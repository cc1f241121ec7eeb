// PyTorch hands an add-on device's convolutions to two operators that the CPU lacks. The CPU route
// needs them for float64 on a device without it.

#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>

#include "generated/convolution.h"

namespace torch_vk::ops {

at::Tensor convolution_overrideable_cpu(const at::Tensor& input, const at::Tensor& weight,
                                        const std::optional<at::Tensor>& bias,
                                        c10::SymIntArrayRef stride, c10::SymIntArrayRef padding,
                                        c10::SymIntArrayRef dilation, bool transposed,
                                        c10::SymIntArrayRef output_padding, c10::SymInt groups) {
  return at::convolution_symint(input, weight, bias, stride, padding, dilation, transposed,
                                output_padding, std::move(groups));
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> convolution_backward_overrideable_cpu(
    const at::Tensor& grad_output, const at::Tensor& input, const at::Tensor& weight,
    c10::SymIntArrayRef stride, c10::SymIntArrayRef padding, c10::SymIntArrayRef dilation,
    bool transposed, c10::SymIntArrayRef output_padding, c10::SymInt groups,
    std::array<bool, 3> output_mask) {
  return at::convolution_backward_symint(
      grad_output, input, weight, grad_output.sym_sizes().slice(1, 1), stride, padding, dilation,
      transposed, output_padding, std::move(groups), output_mask);
}

}  // namespace torch_vk::ops
