// PyTorch 2.11's own front end for these refuses add-on devices.

#include <ATen/native/ReduceOpsUtils.h>

#include "backend/allocator.h"
#include "engines/reduce/reduce.h"
#include "generated/reduce.h"

namespace torch_vk::ops {
namespace {

using Correction = std::optional<at::Scalar>;

struct Spread {
  Literal alone;
  Literal with_mean;
};
constexpr Spread kVariance{
    "variance_of(total, real_part(args.freedom))",
    "out1 = as_T(variance_of(total, real_part(args.freedom))), mean_of(total)"};
constexpr Spread kDeviation{
    "deviation_of(total, real_part(args.freedom))",
    "out1 = as_T(deviation_of(total, real_part(args.freedom))), mean_of(total)"};

at::Tensor empty_spread(const at::Tensor& self) {
  return allocate_tensor({0}, c10::toRealValueType(self.scalar_type()));
}

void reduce_moments(const at::TensorIterator& iter, const Correction& correction, Literal result) {
  if (iter.numel() == 0) {
    for (int output = 0; output < iter.noutputs(); ++output) {
      const at::Tensor& out = iter.output(output);
      out.fill_(out.is_complex() ? at::Scalar(c10::complex<double>(NAN, NAN)) : at::Scalar(NAN));
    }
    return;
  }
  const int64_t count = iter.numel() / iter.output().numel();
  const double freedom = static_cast<double>(count) - correction.value_or(1).toDouble();
  if (freedom <= 0) {
    TORCH_WARN("degrees of freedom is <= 0: the correction is not below the number of elements");
  }
  // The CPU sums in float64, which has room for the square of every narrower float.
  const bool scaled = c10::toRealValueType(iter.input_dtype()) != at::kDouble;
  reduce(iter, iter.input_dtype(), {scaled ? Reducer::ScaledMoments : Reducer::Moments, {}, result},
         {{"freedom", std::max(0.0, freedom)}});
}

at::Tensor& spread_into(const Spread& spread, const at::Tensor& self, at::OptionalIntArrayRef dim,
                        const Correction& correction, bool keepdim, at::Tensor& out) {
  TORCH_CHECK(out.is_floating_point(), "result type ", self.scalar_type(),
              " can't be cast to the desired output type ", out.scalar_type());
  const at::ScalarType dtype = self.is_complex() ? self.scalar_type() : out.scalar_type();
  reduce_moments(
      at::native::make_reduction("var", out, self, dim, keepdim, dtype, out.scalar_type()),
      correction, spread.alone);
  return out;
}

std::tuple<at::Tensor, at::Tensor> spread_and_mean(const Spread& spread, const at::Tensor& self,
                                                   at::OptionalIntArrayRef dim,
                                                   const Correction& correction, bool keepdim) {
  at::Tensor out = empty_spread(self);
  at::Tensor mean = allocate_tensor({0}, self.scalar_type());
  reduce_moments(at::native::make_reduction("var_mean", mean, out, self, dim, keepdim,
                                            self.scalar_type(), out.scalar_type()),
                 correction, spread.with_mean);
  return {out, mean};
}

}  // namespace

at::Tensor& var_correction_out(const at::Tensor& self, at::OptionalIntArrayRef dim,
                               const Correction& correction, bool keepdim, at::Tensor& out) {
  return spread_into(kVariance, self, dim, correction, keepdim, out);
}

at::Tensor& std_correction_out(const at::Tensor& self, at::OptionalIntArrayRef dim,
                               const Correction& correction, bool keepdim, at::Tensor& out) {
  return spread_into(kDeviation, self, dim, correction, keepdim, out);
}

at::Tensor var_correction(const at::Tensor& self, at::OptionalIntArrayRef dim,
                          const Correction& correction, bool keepdim) {
  at::Tensor out = empty_spread(self);
  return spread_into(kVariance, self, dim, correction, keepdim, out);
}

at::Tensor std_correction(const at::Tensor& self, at::OptionalIntArrayRef dim,
                          const Correction& correction, bool keepdim) {
  at::Tensor out = empty_spread(self);
  return spread_into(kDeviation, self, dim, correction, keepdim, out);
}

std::tuple<at::Tensor, at::Tensor> var_mean_correction(const at::Tensor& self,
                                                       at::OptionalIntArrayRef dim,
                                                       const Correction& correction, bool keepdim) {
  return spread_and_mean(kVariance, self, dim, correction, keepdim);
}

std::tuple<at::Tensor, at::Tensor> std_mean_correction(const at::Tensor& self,
                                                       at::OptionalIntArrayRef dim,
                                                       const Correction& correction, bool keepdim) {
  return spread_and_mean(kDeviation, self, dim, correction, keepdim);
}

}  // namespace torch_vk::ops
