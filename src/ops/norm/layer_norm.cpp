// Layer norm, and RMS norm, which is the same without a mean or a bias.

#include <ATen/native/layer_norm.h>
#include <ATen/ops/_fused_rms_norm.h>
#include <ATen/ops/_fused_rms_norm_compositeimplicitautograd_dispatch.h>

#include <limits>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "backend/transforms.h"
#include "engines/reduce/reduce.h"
#include "engines/reduce/rows.h"
#include "generated/norm.h"
#include "gpu/registry.h"
#include "kernel/dtypes.h"
#include "ops/norm/formulas.h"
#include "ops/norm/parameters.h"

namespace torch_vk::ops {
namespace {

at::Tensor dense(const std::optional<at::Tensor>& tensor) {
  return tensor && tensor->defined() ? tensor->contiguous() : at::Tensor();
}

/// An input as rows to normalise, with their weight.
class NormalizedRows {
 public:
  NormalizedRows(const at::Tensor& input, at::IntArrayRef normalized_shape,
                 const std::optional<at::Tensor>& weight, const at::Tensor& bias)
      : values_(input.contiguous()), weight_(dense(weight)), normalized_shape_(normalized_shape) {
    std::tie(rows_, length_) =
        at::native::_check_layer_norm_inputs(input, normalized_shape, weight_, bias);
  }

  at::Tensor allocate_statistic(at::ScalarType dtype) const {
    View::Extents shape(values_.sizes());
    std::fill_n(shape.rbegin(), normalized_shape_.size(), 1);
    return allocate_tensor(shape, dtype);
  }

  /// Also fills the statistics.
  at::Tensor forward(const at::Tensor& bias, double eps, const at::Tensor& mean,
                     const at::Tensor& rstd) const {
    at::Tensor out = allocate_tensor(values_.sizes(), values_.scalar_type());
    Launch launch("ops/norm/layer_norm_forward.comp", values_.scalar_type());
    launch.input("values", values_, Describe::Address)
        .input("weight", weight_, Describe::Address)
        .input("bias", bias, Describe::Address)
        .output("result", out, Describe::Address)
        .output("mean", mean, Describe::Address)
        .output("rstd", rstd, Describe::Address)
        .scalar("eps", eps);
    Rows(as_rows(out), {values_, weight_, bias}).run(launch);
    return out;
  }

  /// The gradients that are `wanted` of the input, the weight and the bias; the last two as
  /// `dtype`.
  std::tuple<at::Tensor, at::Tensor, at::Tensor> backward(const at::Tensor& grad_out,
                                                          const at::Tensor& mean,
                                                          const at::Tensor& rstd,
                                                          std::array<bool, 3> wanted,
                                                          at::ScalarType dtype) const {
    check_shape("grad_out", grad_out, values_.sizes());
    check_dtype(grad_out, values_.scalar_type());
    const Saved saved{grad_out.contiguous(), statistic("mean", mean), statistic("rstd", rstd)};
    const at::Tensor grad_input =
        wanted[0] ? allocate_tensor(values_.sizes(), values_.scalar_type()) : at::Tensor();
    Parameters grads;
    if (wanted[1] || wanted[2]) {
      grads = allocate_parameters(normalized_shape_, dtype, mean.defined());
    }
    Parameters parts;
    if (wanted[0] && values_.numel() > 0) {
      parts = differentiate_input(saved, grad_input, grads.weight.defined());
    }
    if (parts.weight.defined()) {
      sum_parts(parts, grads);
    } else if (grads.weight.defined()) {
      differentiate_parameters(saved, grads);
    }
    return {grad_input, wanted[1] ? grads.weight : at::Tensor(),
            wanted[2] ? grads.bias : at::Tensor()};
  }

 private:
  struct Saved {
    at::Tensor grad;
    at::Tensor mean;
    at::Tensor rstd;
  };

  struct Parameters {
    at::Tensor weight;
    at::Tensor bias;
  };

  static Parameters allocate_parameters(at::IntArrayRef shape, at::ScalarType dtype, bool bias) {
    return {allocate_tensor(shape, dtype), bias ? allocate_tensor(shape, dtype) : at::Tensor()};
  }

  View as_rows(const View& tensor) const {
    return tensor.restride({rows_, length_, 1}, {length_, 1, 1});
  }

  at::Tensor as_row(const at::Tensor& parameter) const { return parameter.view({1, length_}); }

  at::Tensor statistic(const char* name, const at::Tensor& given) const {
    TORCH_CHECK(!given.defined() || given.numel() == rows_, "expected ", name, " to have ", rows_,
                " elements, but got ", given.numel());
    return dense(given);
  }

  /// Returns parts of the parameters' gradients, if they are asked for and can be had on the way.
  Parameters differentiate_input(const Saved& saved, const at::Tensor& grad_input,
                                 bool with_parts) const {
    Rows rows(as_rows(grad_input), {saved.grad, values_, weight_});
    Parameters parts;
    if (const int64_t count = with_parts ? rows.sum_columns() : 0; count > 0) {
      parts = allocate_parameters({count, length_}, widened(values_.scalar_type()),
                                  saved.mean.defined());
    }
    Launch launch("ops/norm/layer_norm_backward.comp", values_.scalar_type());
    launch.input("grad", saved.grad, Describe::Address)
        .input("values", values_, Describe::Address)
        .input("mean", saved.mean, Describe::Address)
        .input("rstd", saved.rstd, Describe::Address)
        .input("weight", weight_, Describe::Address)
        .output("grad_input", grad_input, Describe::Address)
        .result("weight_parts", parts.weight, Describe::Address)
        .result("bias_parts", parts.bias, Describe::Address);
    rows.run(launch);
    return parts;
  }

  void sum_parts(const Parameters& parts, const Parameters& grads) const {
    const at::ScalarType wide = parts.weight.scalar_type();
    if (grads.bias.defined()) {
      reduce(
          iterate_reduction({as_row(grads.weight), as_row(grads.bias)}, {parts.weight, parts.bias}),
          wide, {Reducer::SumPair, {}, kBothSums});
    } else {
      reduce(iterate_reduction({as_row(grads.weight)}, {parts.weight}), wide, {Reducer::Sum});
    }
  }

  void differentiate_parameters(const Saved& saved, const Parameters& grads) const {
    if (values_.numel() == 0) {
      grads.weight.zero_();
      if (grads.bias.defined()) {
        grads.bias.zero_();
      }
      return;
    }
    const at::ScalarType wide = widened(values_.scalar_type());
    const at::Tensor grad = saved.grad.view({rows_, length_});
    const at::Tensor values = values_.view({rows_, length_});
    const at::Tensor rstd = saved.rstd.view({rows_, 1});
    if (grads.bias.defined()) {
      reduce(iterate_reduction({as_row(grads.bias), as_row(grads.weight)},
                               {grad, values, saved.mean.view({rows_, 1}), rstd}),
             wide, {Reducer::SumPair, norm_formula("parameter_terms"), kBothSums});
    } else {
      reduce(iterate_reduction({as_row(grads.weight)}, {grad, values, rstd}), wide,
             {Reducer::Sum, norm_formula("rms_weight_term")});
    }
  }

  at::Tensor values_;
  at::Tensor weight_;
  at::IntArrayRef normalized_shape_;
  int64_t rows_ = 0;
  int64_t length_ = 0;
};

/// Whether the kernels take the call as it is. The composite also keeps channels last.
bool can_fuse_rms_norm(const at::Tensor& input, c10::SymIntArrayRef normalized_shape,
                       const at::Tensor& weight) {
  if (is_transformed(input) || is_transformed(weight) || !input.is_privateuseone() ||
      !input.is_floating_point() || input.numel() == 0 ||
      input.suggest_memory_format() != at::MemoryFormat::Contiguous ||
      !is_computable(input.scalar_type())) {
    return false;
  }
  const int64_t leading = input.dim() - std::ssize(normalized_shape);
  if (normalized_shape.empty() || leading < 0 ||
      input.sym_sizes().slice(leading) != normalized_shape) {
    return false;
  }
  return !weight.defined() ||
         (weight.sym_sizes() == normalized_shape && weight.device() == input.device() &&
          (weight.dtype() == input.dtype() ||
           weight.scalar_type() == widened(input.scalar_type())));
}

}  // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor> native_layer_norm(
    const at::Tensor& input, at::IntArrayRef normalized_shape,
    const std::optional<at::Tensor>& weight, const std::optional<at::Tensor>& bias, double eps) {
  const at::Tensor shift = dense(bias);
  const at::ScalarType dtype = parameter_dtype(input, {weight, shift});
  const NormalizedRows rows(input, normalized_shape, weight, shift);
  const at::Tensor mean = rows.allocate_statistic(dtype);
  const at::Tensor rstd = rows.allocate_statistic(dtype);
  return {rows.forward(shift, eps, mean, rstd), mean, rstd};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> native_layer_norm_backward(
    const at::Tensor& grad_out, const at::Tensor& input, at::IntArrayRef normalized_shape,
    const at::Tensor& mean, const at::Tensor& rstd, const std::optional<at::Tensor>& weight,
    const std::optional<at::Tensor>& bias, std::array<bool, 3> output_mask) {
  TORCH_CHECK(mean.defined() && rstd.defined(), "mean and rstd must be defined");
  const at::ScalarType dtype = parameter_dtype(input, {weight, bias, mean, rstd});
  return NormalizedRows(input, normalized_shape, weight, bias.value_or(at::Tensor()))
      .backward(grad_out, mean, rstd, output_mask, dtype);
}

at::Tensor rms_norm(const at::Tensor& input, c10::SymIntArrayRef normalized_shape,
                    const std::optional<at::Tensor>& weight, std::optional<double> eps) {
  const at::Tensor scale = weight.value_or(at::Tensor());
  const at::IntArrayRef shape = c10::asIntArrayRefUnchecked(normalized_shape);
  if (can_fuse_rms_norm(input, normalized_shape, scale)) {
    return std::get<0>(at::_fused_rms_norm(input, shape, weight, eps));
  }
  at::native::_check_rms_norm_inputs_symint(input, normalized_shape, scale);
  return std::get<0>(at::compositeimplicitautograd::_fused_rms_norm(input, shape, weight, eps));
}

std::tuple<at::Tensor, at::Tensor> _fused_rms_norm(const at::Tensor& input,
                                                   at::IntArrayRef normalized_shape,
                                                   const std::optional<at::Tensor>& weight,
                                                   std::optional<double> eps) {
  parameter_dtype(input, {weight});
  const at::ScalarType wide = widened(input.scalar_type());
  const double epsilon = wide == at::kDouble ? std::numeric_limits<double>::epsilon()
                                             : std::numeric_limits<float>::epsilon();
  const NormalizedRows rows(input, normalized_shape, weight, {});
  const at::Tensor rstd = rows.allocate_statistic(wide);
  return {rows.forward({}, eps.value_or(epsilon), {}, rstd), rstd};
}

std::tuple<at::Tensor, at::Tensor> _fused_rms_norm_backward(const at::Tensor& grad_out,
                                                            const at::Tensor& input,
                                                            at::IntArrayRef normalized_shape,
                                                            const at::Tensor& rstd,
                                                            const std::optional<at::Tensor>& weight,
                                                            std::array<bool, 2> output_mask) {
  TORCH_CHECK(rstd.defined(), "rstd must be defined");
  check_dtype(rstd, widened(input.scalar_type()));
  const auto grads = NormalizedRows(input, normalized_shape, weight, {})
                         .backward(grad_out, {}, rstd, {output_mask[0], output_mask[1], false},
                                   parameter_dtype(input, {weight}));
  return {std::get<0>(grads), std::get<1>(grads)};
}

}  // namespace torch_vk::ops
