// Both passes reduce each group, and apply the totals elementwise.

#include <ATen/ops/scalar_tensor.h>

#include <limits>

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

/// Sees tensors as [sample, group, channel of the group, pixel].
class Groups {
 public:
  Groups(const at::Tensor& input, int64_t samples, int64_t channels, int64_t pixels, int64_t groups)
      : wide_(widened(input.scalar_type())) {
    TORCH_CHECK(groups > 0, "Expected num groups to be greater than 0, got ", groups);
    TORCH_CHECK(channels % groups == 0,
                "Expected number of channels in input to be divisible by num_groups, but got input "
                "of shape ",
                input.sizes(), " and num_groups=", groups);
    TORCH_CHECK(input.numel() == samples * channels * pixels, "Expected input to have ", samples,
                " x ", channels, " x ", pixels, " elements, but got ", input.sizes());
    shape_ = {samples, groups, channels / groups, pixels};
  }

  at::ScalarType wide() const { return wide_; }
  at::Tensor split(const at::Tensor& tensor) const { return tensor.reshape(shape_); }
  at::Tensor allocate_per_group() const {
    return allocate_tensor({shape_[0], shape_[1], 1, 1}, wide_);
  }
  at::Tensor allocate_per_channel() const {
    return allocate_tensor({shape_[0], shape_[1], shape_[2], 1}, wide_);
  }
  at::Tensor statistic(const at::Tensor& tensor) const {
    return tensor.reshape({shape_[0], shape_[1], 1, 1});
  }

  /// A value for each channel, if given.
  at::Tensor parameter(const char* name, const OptionalTensor& given) const {
    if (!given || !given->defined()) {
      return {};
    }
    check_shape(name, *given, shape_[1] * shape_[2]);
    return given->view({1, shape_[1], shape_[2], 1});
  }

  at::Tensor weight_or_one(const OptionalTensor& weight) const {
    const at::Tensor given = parameter("weight", weight);
    return given.defined() ? given : at::scalar_tensor(1);
  }

  /// In the input's memory format, if split() makes a view of that.
  at::Tensor allocate_like(const at::Tensor& input) const {
    const bool regular =
        input.dim() > 2 && input.size(0) == shape_[0] && input.size(1) == shape_[1] * shape_[2];
    return allocate_tensor(input.sizes(), input.scalar_type(),
                           regular ? input.suggest_memory_format() : at::MemoryFormat::Contiguous);
  }

 private:
  at::ScalarType wide_;
  std::array<int64_t, 4> shape_{};
};

}  // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor> native_group_norm(const at::Tensor& input,
                                                                 const OptionalTensor& weight,
                                                                 const OptionalTensor& bias,
                                                                 int64_t N, int64_t C, int64_t HxW,
                                                                 int64_t group, double eps) {
  const Groups groups(input, N, C, HxW, group);
  const at::Tensor scale = groups.weight_or_one(weight);
  const at::Tensor shift = groups.parameter("bias", bias);
  const at::ScalarType dtype = parameter_dtype(input, {weight, bias});
  const at::Tensor out = groups.allocate_like(input);
  const at::Tensor save_mean = allocate_tensor({N, group}, dtype);
  const at::Tensor save_rstd = allocate_tensor({N, group}, dtype);
  if (input.numel() == 0) {
    save_mean.zero_();
    save_rstd.fill_(std::numeric_limits<double>::quiet_NaN());
  } else {
    const at::Tensor values = groups.split(input);
    const at::Tensor mean = groups.allocate_per_group();
    const at::Tensor rstd = groups.allocate_per_group();
    reduce(iterate_reduction({mean, rstd}, {values}), groups.wide(),
           {Reducer::Moments,
            {},
            "(out1 = math_rsqrt(variance_of(total, count) + args.eps),"
            " store_save_mean_at(out0_offset, total.mean), store_save_rstd_at(out0_offset, out1),"
            " total.mean)"},
           {{"eps", eps}}, [&](Launch& launch) {
             launch.result("save_mean", save_mean, Describe::Address)
                 .result("save_rstd", save_rstd, Describe::Address);
           });
    const at::Tensor result = groups.split(out);
    if (shift.defined()) {
      elementwise(iterate({result}, {values, mean, rstd, scale, shift}), groups.wide(),
                  norm_formula("normalized"));
    } else {
      elementwise(iterate({result}, {values, mean, rstd, scale}), groups.wide(),
                  norm_formula("normalized"));
    }
  }
  return {out, save_mean, save_rstd};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> native_group_norm_backward(
    const at::Tensor& grad_out, const at::Tensor& input, const at::Tensor& mean,
    const at::Tensor& rstd, const OptionalTensor& weight, int64_t N, int64_t C, int64_t HxW,
    int64_t group, std::array<bool, 3> output_mask) {
  const Groups groups(input, N, C, HxW, group);
  check_dtype(grad_out, input.scalar_type());
  const at::ScalarType dtype = parameter_dtype(input, {weight, mean, rstd});
  const at::Tensor scale = groups.weight_or_one(weight);
  const at::Tensor grad_input = output_mask[0] ? groups.allocate_like(input) : at::Tensor();
  const at::Tensor grad_weight = allocate_tensor(C, dtype);
  const at::Tensor grad_bias = allocate_tensor(C, dtype);
  const std::tuple results(grad_input, output_mask[1] ? grad_weight : at::Tensor(),
                           output_mask[2] ? grad_bias : at::Tensor());
  if (input.numel() == 0) {
    grad_weight.zero_();
    grad_bias.zero_();
    return results;
  }

  const at::Tensor grad = groups.split(grad_out);
  const at::Tensor values = groups.split(input);
  const at::Tensor means = groups.statistic(mean);
  const at::Tensor rstds = groups.statistic(rstd);

  const at::Tensor sum = groups.allocate_per_channel();
  const at::Tensor dot = groups.allocate_per_channel();
  reduce(iterate_reduction({sum, dot}, {grad, values, means, rstds}), groups.wide(),
         {Reducer::SumPair, norm_formula("parameter_terms"), kBothSums});
  if (output_mask[1] || output_mask[2]) {
    reduce(iterate_reduction({groups.parameter("grad_bias", grad_bias),
                              groups.parameter("grad_weight", grad_weight)},
                             {sum, dot}),
           groups.wide(), {Reducer::SumPair, {}, kBothSums});
  }
  if (output_mask[0]) {
    const at::Tensor offset = groups.allocate_per_group();
    const at::Tensor slope = groups.allocate_per_group();
    reduce(iterate_reduction({offset, slope}, {sum, dot, scale}), groups.wide(),
           {Reducer::SumPair, norm_formula("weighted_terms"), kBothSums});
    elementwise(
        iterate({groups.split(grad_input)}, {grad, scale, values, means, rstds, offset, slope}),
        groups.wide(), norm_formula("group_norm_backward"), {C / group * HxW});
  }
  return results;
}

}  // namespace torch_vk::ops
