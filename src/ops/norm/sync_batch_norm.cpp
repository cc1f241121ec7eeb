// The steps of nn.SyncBatchNorm, between which the processes exchange their statistics. The CPU has
// no such operators, so these are composed of ones that work for every dtype.

#include <ATen/OpMathType.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/var_mean.h>

#include <numeric>

#include "backend/argument_checks.h"
#include "generated/norm.h"
#include "kernel/view.h"

namespace torch_vk::ops {
namespace {

using OptionalTensor = std::optional<at::Tensor>;

at::Tensor given(const OptionalTensor& tensor) { return tensor.value_or(at::Tensor()); }

at::Tensor widen(const at::Tensor& tensor) {
  return tensor.to(at::toOpMathType(tensor.scalar_type()));
}

View::Extents all_but_channels(const at::Tensor& input) {
  TORCH_CHECK(input.dim() >= 2, "expected an input with channels, but got ", input.sizes());
  View::Extents dims(input.dim() - 1);
  std::iota(dims.begin() + 1, dims.end(), 2);
  return dims;
}

/// A value for each channel, shaped to broadcast against the input.
at::Tensor per_channel(const at::Tensor& values, const at::Tensor& input) {
  View::Extents shape(input.dim(), 1);
  const int64_t channels = input.size(1);
  shape[1] = channels;
  return widen(values).view(shape);
}

at::Tensor scale_of(const at::Tensor& invstd, const OptionalTensor& weight,
                    const at::Tensor& input) {
  return per_channel(given(weight).defined() ? invstd * given(weight) : invstd, input);
}

}  // namespace

std::tuple<at::Tensor, at::Tensor> batch_norm_stats(const at::Tensor& input, double eps) {
  const auto [variance, mean] =
      at::var_mean(widen(input), at::IntArrayRef(all_but_channels(input)), /*unbiased=*/false);
  return {mean, (variance + eps).rsqrt()};
}

std::tuple<at::Tensor, at::Tensor> batch_norm_gather_stats_with_counts(
    const at::Tensor& /*input*/, const at::Tensor& mean, const at::Tensor& invstd,
    const OptionalTensor& running_mean, const OptionalTensor& running_var, double momentum,
    double eps, const at::Tensor& counts) {
  protect_state_from(mean);
  const at::Tensor sizes = widen(counts).unsqueeze(1);
  const at::Tensor total = sizes.sum();
  const at::Tensor center = (mean * sizes).sum(0) / total;
  const at::Tensor squares =
      ((widen(invstd).pow(-2) - eps + (mean - center).square()) * sizes).sum(0);
  if (given(running_mean).defined()) {
    given(running_mean).mul_(1 - momentum).add_(center, momentum);
  }
  if (given(running_var).defined()) {
    given(running_var).mul_(1 - momentum).add_(squares / (total - 1), momentum);
  }
  return {center, (squares / total + eps).rsqrt()};
}

std::tuple<at::Tensor, at::Tensor> batch_norm_gather_stats(
    const at::Tensor& input, const at::Tensor& mean, const at::Tensor& invstd,
    const OptionalTensor& running_mean, const OptionalTensor& running_var, double momentum,
    double eps, int64_t count) {
  const at::Tensor counts =
      mean.new_full({mean.size(0)}, count, at::toOpMathType(mean.scalar_type()));
  return ops::batch_norm_gather_stats_with_counts(input, mean, invstd, running_mean, running_var,
                                                  momentum, eps, counts);
}

at::Tensor batch_norm_elemt(const at::Tensor& input, const OptionalTensor& weight,
                            const OptionalTensor& bias, const at::Tensor& mean,
                            const at::Tensor& invstd, double /*eps*/) {
  const at::Tensor out = (input - per_channel(mean, input)).mul_(scale_of(invstd, weight, input));
  return (given(bias).defined() ? out.add_(per_channel(given(bias), input)) : out)
      .to(input.scalar_type());
}

at::Tensor& batch_norm_elemt_out(const at::Tensor& input, const OptionalTensor& weight,
                                 const OptionalTensor& bias, const at::Tensor& mean,
                                 const at::Tensor& invstd, double eps, at::Tensor& out) {
  return copy_result(ops::batch_norm_elemt(input, weight, bias, mean, invstd, eps), out);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> batch_norm_backward_reduce(
    const at::Tensor& grad_out, const at::Tensor& input, const at::Tensor& mean,
    const at::Tensor& invstd, const OptionalTensor& weight, bool /*input_g*/, bool weight_g,
    bool bias_g) {
  const View::Extents dims = all_but_channels(input);
  const at::Tensor dot =
      (input - per_channel(mean, input)).mul_(grad_out).sum(at::IntArrayRef(dims));
  const at::Tensor sum = grad_out.sum(at::IntArrayRef(dims), /*keepdim=*/false, dot.scalar_type());
  const at::ScalarType dtype =
      given(weight).defined() ? given(weight).scalar_type() : dot.scalar_type();
  return {sum, dot, weight_g ? (dot * invstd).to(dtype) : at::Tensor(),
          bias_g ? sum.clone().to(dtype) : at::Tensor()};
}

at::Tensor batch_norm_backward_elemt(const at::Tensor& grad_out, const at::Tensor& input,
                                     const at::Tensor& mean, const at::Tensor& invstd,
                                     const OptionalTensor& weight, const at::Tensor& sum_dy,
                                     const at::Tensor& sum_dy_xmu, const at::Tensor& count) {
  const at::Tensor total = count.sum();
  return (per_channel(mean, input) - input)
      .mul_(per_channel(sum_dy_xmu * invstd.square() / total, input))
      .add_(grad_out)
      .sub_(per_channel(sum_dy / total, input))
      .mul_(scale_of(invstd, weight, input))
      .to(input.scalar_type());
}

}  // namespace torch_vk::ops
