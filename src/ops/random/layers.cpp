// Layers that draw noise while training.

#include <ATen/ops/empty_like.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/ones_like.h>
#include <ATen/ops/result_type.h>

#include "backend/argument_checks.h"
#include "generated/random.h"
#include "kernel/dtypes.h"
#include "ops/random/sampler.h"

namespace torch_vk::ops {
namespace {

/// The scaled survivors, and their mask.
std::tuple<at::Tensor, at::Tensor> drop(const at::Tensor& input, double p, double scale,
                                        const std::optional<at::Generator>& generator) {
  const at::Tensor output = at::empty_like(input);
  const at::Tensor mask = at::empty_like(input, at::kBool);
  sample(iterate({output, mask}, {input}), generator, input.scalar_type(), "dropout", {p, scale});
  return {output, mask};
}

}  // namespace

std::tuple<at::Tensor, at::Tensor> native_dropout(const at::Tensor& input, double p,
                                                  std::optional<bool> train) {
  if (!train.value_or(true)) {
    return {input.clone(), at::ones_like(input, at::kBool)};
  }
  TORCH_CHECK(p >= 0 && p <= 1, "dropout probability has to be between 0 and 1, but got ", p);
  return drop(input, p, p == 1 ? 0 : 1 / (1 - p), std::nullopt);
}

at::Tensor native_dropout_backward(const at::Tensor& grad_output, const at::Tensor& mask,
                                   double scale) {
  at::Tensor grad_input = at::empty_like(grad_output, at::result_type(grad_output, scale));
  elementwise(iterate({grad_input}, {grad_output, mask}), widened(grad_input.scalar_type()),
              "op_dropout_backward", {scale});
  return grad_input;
}

std::tuple<at::Tensor, at::Tensor> _fused_dropout(const at::Tensor& self, double p,
                                                  std::optional<at::Generator> generator) {
  TORCH_CHECK(p > 0 && p <= 1, "the probability to keep has to be in (0, 1], but got ", p);
  const auto [output, mask] = drop(self, 1 - p, 1 / p, generator);
  return {output, mask.to(at::kByte)};
}

at::Tensor _masked_scale(const at::Tensor& self, const at::Tensor& mask, double scale) {
  check_dtype(mask, at::kByte);
  check_shape("mask", mask, self.sizes());
  return ops::native_dropout_backward(self, mask, scale);
}

at::Tensor& rrelu_with_noise_out(const at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                                 const at::Scalar& upper, bool training,
                                 std::optional<at::Generator> generator, at::Tensor& out) {
  check_shape("noise", noise, self.sizes());
  if (!training) {
    return at::leaky_relu_out(out, self, (lower.toDouble() + upper.toDouble()) / 2);
  }
  TORCH_CHECK(lower.toDouble() <= upper.toDouble(), "rrelu: lower must not exceed upper");
  check_dtype(noise, self.scalar_type());
  check_dtype(out, self.scalar_type());
  at::native::resize_output(out, self.sizes());
  sample(iterate({out, noise}, {self}), generator, self.scalar_type(), "rrelu", {lower, upper});
  return out;
}

at::Tensor rrelu_with_noise(const at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                            const at::Scalar& upper, bool training,
                            std::optional<at::Generator> generator) {
  at::Tensor out = at::empty_like(self, at::MemoryFormat::Contiguous);
  return rrelu_with_noise_out(self, noise, lower, upper, training, std::move(generator), out);
}

at::Tensor& rrelu_with_noise_(at::Tensor& self, at::Tensor& noise, const at::Scalar& lower,
                              const at::Scalar& upper, bool training,
                              std::optional<at::Generator> generator) {
  return rrelu_with_noise_out(self, noise, lower, upper, training, std::move(generator), self);
}

}  // namespace torch_vk::ops
