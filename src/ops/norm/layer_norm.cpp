#include <ATen/native/layer_norm.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/reduce/reduce.h"
#include "engines/reduce/team.h"
#include "generated/norm.h"
#include "kernel/dtypes.h"
#include "ops/norm/formulas.h"
#include "ops/norm/parameters.h"

namespace torch_vk::ops {
namespace {

at::Tensor dense(const std::optional<at::Tensor>& tensor) {
  return tensor && tensor->defined() ? tensor->contiguous() : at::Tensor();
}

View as_rows(const View& tensor, int64_t rows, int64_t length) {
  return tensor.restride({rows, length, 1}, {length, 1, 1});
}

}  // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor> native_layer_norm(
    const at::Tensor& input, at::IntArrayRef normalized_shape,
    const std::optional<at::Tensor>& weight, const std::optional<at::Tensor>& bias, double eps) {
  const at::Tensor values = input.contiguous();
  const at::Tensor scale = dense(weight);
  const at::Tensor shift = dense(bias);
  const at::ScalarType dtype = parameter_dtype(input, {scale, shift});
  const auto [rows, length] =
      at::native::_check_layer_norm_inputs(input, normalized_shape, scale, shift);

  View::Extents row_shape(input.sizes());
  std::fill_n(row_shape.rbegin(), normalized_shape.size(), 1);
  const at::Tensor out = allocate_tensor(input.sizes(), input.scalar_type());
  const at::Tensor mean = allocate_tensor(row_shape, dtype);
  const at::Tensor rstd = allocate_tensor(row_shape, dtype);
  Launch launch("ops/norm/layer_norm_forward.comp", input.scalar_type());
  launch.input("values", values, Describe::Address)
      .input("weight", scale, Describe::Address)
      .input("bias", shift, Describe::Address)
      .output("result", out, Describe::Address)
      .output("mean", mean, Describe::Address)
      .output("rstd", rstd, Describe::Address)
      .scalar("eps", eps);
  run_by_rows(launch, as_rows(out, rows, length), {values, scale, shift});
  return {out, mean, rstd};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> native_layer_norm_backward(
    const at::Tensor& grad_out, const at::Tensor& input, at::IntArrayRef normalized_shape,
    const at::Tensor& mean, const at::Tensor& rstd, const std::optional<at::Tensor>& weight,
    const std::optional<at::Tensor>& bias, std::array<bool, 3> output_mask) {
  const at::Tensor scale = dense(weight);
  const at::ScalarType dtype = parameter_dtype(input, {scale, bias, mean, rstd});
  const auto [rows, length] = at::native::_check_layer_norm_inputs(input, normalized_shape, scale,
                                                                   bias.value_or(at::Tensor()));
  check_shape("grad_out", grad_out, input.sizes());
  check_dtype(grad_out, input.scalar_type());
  TORCH_CHECK(mean.numel() == rows && rstd.numel() == rows, "expected mean and rstd to have ", rows,
              " elements, but got ", mean.numel(), " and ", rstd.numel());
  const at::Tensor grad = grad_out.contiguous();
  const at::Tensor values = input.contiguous();
  const at::Tensor means = mean.contiguous();
  const at::Tensor rstds = rstd.contiguous();

  at::Tensor grad_input;
  if (output_mask[0]) {
    grad_input = allocate_tensor(input.sizes(), input.scalar_type());
    Launch launch("ops/norm/layer_norm_backward.comp", input.scalar_type());
    launch.input("grad", grad, Describe::Address)
        .input("values", values, Describe::Address)
        .input("mean", means, Describe::Address)
        .input("rstd", rstds, Describe::Address)
        .input("weight", scale, Describe::Address)
        .output("grad_input", grad_input, Describe::Address);
    run_by_rows(launch, as_rows(grad_input, rows, length), {grad, values, scale});
  }
  if (!output_mask[1] && !output_mask[2]) {
    return {grad_input, {}, {}};
  }

  const at::Tensor grad_weight = allocate_tensor(normalized_shape, dtype);
  const at::Tensor grad_bias = allocate_tensor(normalized_shape, dtype);
  if (input.numel() == 0) {
    grad_weight.zero_();
    grad_bias.zero_();
  } else {
    reduce(iterate_reduction({grad_bias.view({1, length}), grad_weight.view({1, length})},
                             {grad.view({rows, length}), values.view({rows, length}),
                              means.view({rows, 1}), rstds.view({rows, 1})}),
           widened(dtype), {Reducer::SumPair, norm_formula("parameter_terms"), kBothSums});
  }
  return {grad_input, output_mask[1] ? grad_weight : at::Tensor(),
          output_mask[2] ? grad_bias : at::Tensor()};
}

}  // namespace torch_vk::ops
