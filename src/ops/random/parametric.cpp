// Distributions whose parameters are tensors, and that take several draws for a value.

#include <ATen/Dispatch.h>
#include <ATen/OpMathType.h>
#include <ATen/native/UnaryOps.h>
#include <ATen/ops/empty_like.h>

#include "backend/argument_checks.h"
#include "generated/random.h"
#include "ops/random/sampler.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadRate{FaultKind::Raises::RuntimeError,
                             "invalid Poisson rate {number}, expected rate to be non-negative"};

Elementwise variates(const at::TensorIteratorBase& iter,
                     const std::optional<at::Generator>& generator, Literal function) {
  return sampler(iter, generator, iter.input_dtype(), function, "ops/random/variates.glsl");
}

struct Limits {
  double smallest;
  double below_one;
};

Limits limits_of(at::ScalarType dtype) {
  return AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, dtype, "limits_of", [] {
    using Type = std::numeric_limits<scalar_t>;
    return Limits{static_cast<double>(Type::min()), 1 - static_cast<double>(Type::epsilon()) / 2};
  });
}

}  // namespace

at::Tensor poisson(const at::Tensor& self, std::optional<at::Generator> generator) {
  const at::Tensor out = at::empty_like(self, at::MemoryFormat::Contiguous);
  const auto iter = iterate({out}, {self});
  variates(iter, generator, "checked_poisson").may_fault(kBadRate).evaluate();
  return out;
}

at::Tensor binomial(const at::Tensor& count, const at::Tensor& prob,
                    std::optional<at::Generator> generator) {
  check_dtype(prob, count.scalar_type());
  const at::Tensor out = at::empty_like(count, at::MemoryFormat::Contiguous);
  variates(iterate({out}, {count, prob}), generator, "random_binomial").evaluate();
  return out;
}

at::Tensor _standard_gamma(const at::Tensor& self, std::optional<at::Generator> generator) {
  const at::Tensor out = at::empty_like(self, at::MemoryFormat::Contiguous);
  variates(iterate({out}, {self}), generator, "positive_gamma")
      .evaluate({limits_of(self.scalar_type()).smallest});
  return out;
}

// Through logarithms, since small concentrations give gamma variates that all underflow.
at::Tensor _sample_dirichlet(const at::Tensor& self, std::optional<at::Generator> generator) {
  const at::Tensor logarithms = self.new_empty(self.sizes(), at::toOpMathType(self.scalar_type()));
  variates(iterate({logarithms}, {self}), generator, "random_log_gamma").evaluate();
  const Limits limits = limits_of(self.scalar_type());
  return logarithms.softmax(-1).clamp_(limits.smallest, limits.below_one).to(self.scalar_type());
}

}  // namespace torch_vk::ops
