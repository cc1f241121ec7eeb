// Both passes reduce each channel, turn the totals into coefficients, and apply those elementwise.

#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/view_native.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/reduce/reduce.h"
#include "generated/norm.h"
#include "kernel/dtypes.h"
#include "ops/norm/formulas.h"
#include "ops/norm/parameters.h"

namespace torch_vk::ops {
namespace {

using OptionalTensor = std::optional<at::Tensor>;
using Results = std::tuple<at::Tensor, at::Tensor, at::Tensor>;
using Outs = std::tuple<at::Tensor&, at::Tensor&, at::Tensor&>;

constexpr Literal kChannelStatistics = "ops/norm/batch_norm_statistics.glsl";

class Channels {
 public:
  explicit Channels(const at::Tensor& input)
      : count_(input.size(1)), wide_(widened(input.scalar_type())), shape_(input.dim(), 1) {
    shape_[1] = count_;
  }

  int64_t count() const { return count_; }
  at::ScalarType wide() const { return wide_; }
  /// A value for each channel, in full precision and shaped to broadcast against the input.
  at::Tensor allocate() const { return allocate_tensor(shape_, wide_); }
  /// Without a trip through the dispatcher, which would cost as much as a launch.
  at::Tensor broadcastable(const OptionalTensor& parameter) const {
    return parameter && parameter->defined() ? at::native::view(*parameter, shape_) : at::Tensor();
  }
  at::Tensor weight_or_one(const OptionalTensor& weight) const {
    const at::Tensor given = broadcastable(weight);
    return given.defined() ? given : at::scalar_tensor(1);
  }

  /// A caller's tensor as a vector, if it is given.
  View vector(const char* name, const OptionalTensor& parameter) const {
    if (!parameter || !parameter->defined()) {
      return {};
    }
    TORCH_CHECK(parameter->numel() == count_, name, " should contain ", count_, " elements not ",
                parameter->numel());
    return parameter->dim() == 1 ? View(*parameter) : View(parameter->view(count_));
  }

 private:
  int64_t count_;
  at::ScalarType wide_;
  View::Extents shape_;
};

at::Tensor allocate_like(const at::Tensor& input) {
  return allocate_tensor(
      input.sizes(), input.scalar_type(),
      input.is_contiguous() ? at::MemoryFormat::Contiguous : input.suggest_memory_format());
}

void check_has_elements(const at::Tensor& input) {
  TORCH_CHECK(input.numel() > 0,
              "input tensor must have at least one element, but got input_sizes = ", input.sizes());
}

Outs copy_results(const Results& results, at::Tensor& out, at::Tensor& save_mean,
                  at::Tensor& save_invstd) {
  return {copy_result(std::get<0>(results), out), copy_result(std::get<1>(results), save_mean),
          copy_result(std::get<2>(results), save_invstd)};
}

}  // namespace

Results native_batch_norm(const at::Tensor& input, const OptionalTensor& weight,
                          const OptionalTensor& bias, const OptionalTensor& running_mean,
                          const OptionalTensor& running_var, bool training, double momentum,
                          double eps) {
  const Channels channels(input);
  const View means = channels.vector("running_mean", running_mean);
  const View variances = channels.vector("running_var", running_var);
  TORCH_CHECK_VALUE(means.defined() == variances.defined(),
                    "running_mean and running_var must either both be None or neither be None");
  TORCH_CHECK(training || means.defined(), "running_mean must be defined in evaluation mode");
  if (training) {
    check_has_elements(input);
  }
  if (training && means.defined()) {
    protect_state_from(input);
  }
  const at::ScalarType dtype = parameter_dtype(input, {weight, bias, means, variances});
  const at::Tensor save_mean = allocate_tensor(training ? channels.count() : 0, dtype);
  const at::Tensor save_invstd = allocate_tensor(save_mean.sizes(), dtype);
  const View weights = channels.vector("weight", weight);
  const View biases = channels.vector("bias", bias);
  const at::Tensor out = allocate_like(input);
  if (!training) {
    const at::Tensor mean = channels.broadcastable(running_mean);
    const at::Tensor variance = channels.broadcastable(running_var);
    const at::Tensor scale = channels.weight_or_one(weight);
    const at::Tensor shift = channels.broadcastable(bias);
    elementwise(shift.defined() ? iterate({out}, {input, mean, variance, scale, shift})
                                : iterate({out}, {input, mean, variance, scale}),
                channels.wide(), norm_formula("fixed_batch_norm"), {eps});
    return {out, save_mean, save_invstd};
  }

  const at::Tensor mean = channels.allocate();
  const at::Tensor scale = channels.allocate();
  const at::Tensor shift = channels.allocate();
  reduce(iterate_reduction({mean}, {input}), channels.wide(),
         {Reducer::Moments, {}, "finish_forward(out0_offset, total.mean, m2_of(total), count)"}, {},
         [&](Launch& launch) {
           launch.include(kChannelStatistics)
               .input("weight", weights, Describe::Strides)
               .input("bias", biases, Describe::Strides)
               .output("running_mean", means, Describe::Strides)
               .output("running_var", variances, Describe::Strides)
               .output("save_mean", save_mean, Describe::Address)
               .output("save_invstd", save_invstd, Describe::Address)
               .output("scale", scale, Describe::Address)
               .output("shift", shift, Describe::Address)
               .scalar("momentum", momentum)
               .scalar("eps", eps);
         });
  elementwise(iterate({out}, {input, mean, scale, shift}), channels.wide(),
              norm_formula("scale_and_shift"));
  return {out, save_mean, save_invstd};
}

Results native_batch_norm_backward(const at::Tensor& grad_out, const at::Tensor& input,
                                   const OptionalTensor& weight, const OptionalTensor& running_mean,
                                   const OptionalTensor& running_var,
                                   const OptionalTensor& save_mean,
                                   const OptionalTensor& save_invstd, bool train, double eps,
                                   std::array<bool, 3> output_mask) {
  const Channels channels(input);
  check_shape("grad_out", grad_out, input.sizes());
  check_dtype(grad_out, input.scalar_type());
  const OptionalTensor& center = train ? save_mean : running_mean;
  const View spread =
      channels.vector(train ? "save_invstd" : "running_var", train ? save_invstd : running_var);
  TORCH_CHECK(
      channels.vector(train ? "save_mean" : "running_mean", center).defined() && spread.defined(),
      train ? "save_mean and save_invstd must be defined in training mode"
            : "running_mean and running_var must be defined in evaluation mode");
  const at::ScalarType dtype = parameter_dtype(input, {weight, center, spread});
  const View weights = channels.vector("weight", weight);
  const at::Tensor grad_input = output_mask[0] ? allocate_like(input) : at::Tensor();
  const auto allocate_gradient = [&](bool wanted) {
    const at::Tensor grad = wanted ? allocate_tensor(channels.count(), dtype) : at::Tensor();
    return wanted && input.numel() == 0 ? grad.zero_() : grad;
  };
  const at::Tensor grad_weight = allocate_gradient(output_mask[1]);
  const at::Tensor grad_bias = allocate_gradient(output_mask[2]);

  if (input.numel() > 0 && (train || output_mask[1] || output_mask[2])) {
    const at::Tensor mean = channels.broadcastable(center);
    const at::Tensor offset = channels.allocate();
    const at::Tensor slope = channels.allocate();
    const at::Tensor scale = channels.allocate();
    // An activation's gradient usually comes before this, and goes down.
    reduce(iterate_reduction({offset}, {grad_out, input, mean}), channels.wide(),
           {Reducer::SumPair, norm_formula("parameter_terms"),
            "finish_backward(out0_offset, total.first, total.second, count)", Sweep::Up},
           {}, [&](Launch& launch) {
             launch.include(kChannelStatistics)
                 .define("TRAINING", static_cast<int64_t>(train))
                 .input("weight", weights, Describe::Strides)
                 .input("spread", spread, Describe::Strides)
                 .output("slope", slope, Describe::Address)
                 .output("scale", scale, Describe::Address)
                 .output("grad_weight", grad_weight, Describe::Address)
                 .output("grad_bias", grad_bias, Describe::Address)
                 .scalar("eps", eps);
           });
    if (output_mask[0] && train) {
      elementwise(iterate({grad_input}, {grad_out, input, mean, offset, slope, scale}),
                  channels.wide(), norm_formula("batch_norm_backward"));
    }
  }
  if (output_mask[0] && !train) {
    elementwise(iterate({grad_input}, {grad_out, channels.broadcastable(running_var),
                                       channels.weight_or_one(weight)}),
                channels.wide(), norm_formula("fixed_batch_norm_backward"), {eps});
  }
  return {grad_input, grad_weight, grad_bias};
}

Outs native_batch_norm_out(const at::Tensor& input, const OptionalTensor& weight,
                           const OptionalTensor& bias, const OptionalTensor& running_mean,
                           const OptionalTensor& running_var, bool training, double momentum,
                           double eps, at::Tensor& out, at::Tensor& save_mean,
                           at::Tensor& save_invstd) {
  return copy_results(ops::native_batch_norm(input, weight, bias, running_mean, running_var,
                                             training, momentum, eps),
                      out, save_mean, save_invstd);
}

Results _native_batch_norm_legit(const at::Tensor& input, const OptionalTensor& weight,
                                 const OptionalTensor& bias, at::Tensor& running_mean,
                                 at::Tensor& running_var, bool training, double momentum,
                                 double eps) {
  return ops::native_batch_norm(input, weight, bias, running_mean, running_var, training, momentum,
                                eps);
}

Outs _native_batch_norm_legit_out(const at::Tensor& input, const OptionalTensor& weight,
                                  const OptionalTensor& bias, at::Tensor& running_mean,
                                  at::Tensor& running_var, bool training, double momentum,
                                  double eps, at::Tensor& out, at::Tensor& save_mean,
                                  at::Tensor& save_invstd) {
  return ops::native_batch_norm_out(input, weight, bias, running_mean, running_var, training,
                                    momentum, eps, out, save_mean, save_invstd);
}

Results _native_batch_norm_legit_no_stats(const at::Tensor& input, const OptionalTensor& weight,
                                          const OptionalTensor& bias, bool training,
                                          double momentum, double eps) {
  return ops::native_batch_norm(input, weight, bias, {}, {}, training, momentum, eps);
}

Outs _native_batch_norm_legit_no_stats_out(const at::Tensor& input, const OptionalTensor& weight,
                                           const OptionalTensor& bias, bool training,
                                           double momentum, double eps, at::Tensor& out,
                                           at::Tensor& save_mean, at::Tensor& save_invstd) {
  return ops::native_batch_norm_out(input, weight, bias, {}, {}, training, momentum, eps, out,
                                    save_mean, save_invstd);
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> _batch_norm_with_update(
    const at::Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
    at::Tensor& running_mean, at::Tensor& running_var, double momentum, double eps) {
  return std::tuple_cat(ops::native_batch_norm(input, weight, bias, running_mean, running_var,
                                               /*training=*/true, momentum, eps),
                        std::tuple(allocate_tensor({0}, at::kByte)));
}

std::tuple<at::Tensor&, at::Tensor&, at::Tensor&, at::Tensor&> _batch_norm_with_update_out(
    const at::Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
    at::Tensor& running_mean, at::Tensor& running_var, double momentum, double eps, at::Tensor& out,
    at::Tensor& save_mean, at::Tensor& save_invstd, at::Tensor& reserve) {
  return std::tuple_cat(
      ops::native_batch_norm_out(input, weight, bias, running_mean, running_var, /*training=*/true,
                                 momentum, eps, out, save_mean, save_invstd),
      std::tie(reserve));
}

std::tuple<at::Tensor, at::Tensor> batch_norm_update_stats(const at::Tensor& input,
                                                           const OptionalTensor& running_mean,
                                                           const OptionalTensor& running_var,
                                                           double momentum) {
  const Channels channels(input);
  check_has_elements(input);
  protect_state_from(input);
  const at::ScalarType dtype = parameter_dtype(
      input,
      {channels.vector("running_mean", running_mean), channels.vector("running_var", running_var)});
  const at::Tensor mean = channels.allocate();
  const at::Tensor variance = channels.allocate();
  const at::Tensor unbiased = channels.allocate();
  reduce(iterate_reduction({mean, variance, unbiased}, {input}), channels.wide(),
         {Reducer::Moments,
          {},
          "(out1 = variance_of(total, count), out2 = variance_of(total, count - 1),"
          " total.mean)"});
  for (const auto& [running, latest] :
       {std::tie(running_mean, mean), std::tie(running_var, unbiased)}) {
    if (running && running->defined()) {
      const at::Tensor average = channels.broadcastable(running);
      elementwise(iterate({average}, {average, latest}), channels.wide(), "op_lerp", {momentum});
    }
  }
  return {mean.flatten().to(dtype), variance.flatten().to(dtype)};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor> _batch_norm_no_update(
    const at::Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
    const OptionalTensor& running_mean, const OptionalTensor& running_var, double momentum,
    double eps) {
  return std::tuple_cat(ops::native_batch_norm(input, weight, bias, running_mean, running_var,
                                               /*training=*/false, momentum, eps),
                        std::tuple(allocate_tensor({0}, at::kByte)));
}

Results batch_norm_backward(const at::Tensor& grad_out, const at::Tensor& input,
                            const at::Tensor& weight, const OptionalTensor& running_mean,
                            const OptionalTensor& running_var, const OptionalTensor& save_mean,
                            const OptionalTensor& save_var, bool update, double eps,
                            std::array<bool, 3> output_mask, const at::Tensor& /*reserve*/) {
  return ops::native_batch_norm_backward(grad_out, input, weight, running_mean, running_var,
                                         save_mean, save_var, update, eps, output_mask);
}

}  // namespace torch_vk::ops
