// Distributions that take one draw for a value.

#include <ATen/Dispatch_v2.h>
#include <ATen/native/UnaryOps.h>

#include "ops/random/sampler.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadProbability{FaultKind::Raises::RuntimeError,
                                    "the probability {number} is not between 0 and 1"};

at::TensorIterator fill_of(const at::TensorBase& self) { return iterate({at::Tensor(self)}, {}); }

/// Probabilities are compared in float32 unless the tensor is float64.
at::ScalarType probability_dtype(const at::TensorBase& tensor) {
  return tensor.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
}

void uniform(at::TensorIteratorBase& iter, double from, double to,
             std::optional<at::Generator> generator) {
  sample(iter, generator, iter.dtype(), "random_uniform", {from, to});
}

void normal(const at::TensorBase& self, double mean, double std,
            std::optional<at::Generator> generator) {
  sample(fill_of(self), generator, self.scalar_type(), "random_normal", {mean, std});
}

void exponential(at::TensorIteratorBase& iter, double rate,
                 std::optional<at::Generator> generator) {
  sample(iter, generator, iter.dtype(), "random_exponential", {rate});
}

void cauchy(at::TensorIteratorBase& iter, double median, double scale,
            std::optional<at::Generator> generator) {
  sample(iter, generator, iter.dtype(), "random_cauchy", {median, scale});
}

void log_normal(at::TensorIteratorBase& iter, double mean, double std,
                std::optional<at::Generator> generator) {
  sample(iter, generator, iter.dtype(), "random_log_normal", {mean, std});
}

void geometric(at::TensorIteratorBase& iter, double p, std::optional<at::Generator> generator) {
  TORCH_CHECK_NOT_IMPLEMENTED(iter.dtype() != at::kBool, "geometric_ is not implemented for Bool");
  sample(iter, generator, probability_dtype(iter.output_base()), "random_geometric",
         {-std::log1p(-p)});
}

void bernoulli_scalar(const at::TensorBase& self, double p,
                      std::optional<at::Generator> generator) {
  sample(fill_of(self), generator, probability_dtype(self), "random_bernoulli", {p});
}

void bernoulli_tensor(const at::TensorBase& self, const at::TensorBase& p,
                      std::optional<at::Generator> generator) {
  TORCH_CHECK_NOT_IMPLEMENTED(at::isFloatingType(p.scalar_type()),
                              "probabilities must be floating-point");
  const auto iter = iterate({at::Tensor(self)}, {at::Tensor(p).to(self.device())});
  sampler(iter, generator, probability_dtype(p), "checked_bernoulli")
      .may_fault(kBadProbability)
      .evaluate();
}

void integers_from(at::TensorIteratorBase& iter, uint64_t range, int64_t base,
                   std::optional<at::Generator> generator) {
  sample(iter, generator, at::kLong, "random_integer", {base, range});
}

void any_64_bits(at::TensorIteratorBase& iter, std::optional<at::Generator> generator) {
  sample(iter, generator, at::kLong, "random_word");
}

/// From 0 to the dtype's largest value, or to where a float stops holding every integer.
void natural_numbers(at::TensorIteratorBase& iter, std::optional<at::Generator> generator) {
  const uint64_t range = AT_DISPATCH_V2(
      iter.dtype(), "random_", AT_WRAP([] {
        using Limits = std::numeric_limits<scalar_t>;
        return (uint64_t{1} << std::min(Limits::digits, 63)) + (Limits::is_integer ? 0 : 1);
      }),
      AT_EXPAND(AT_ALL_TYPES), AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES), at::kBool, at::kHalf,
      at::kBFloat16);
  integers_from(iter, range, 0, std::move(generator));
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(uniform_stub, torch_vk::ops::uniform)
REGISTER_PRIVATEUSE1_DISPATCH(normal_stub, torch_vk::ops::normal)
REGISTER_PRIVATEUSE1_DISPATCH(exponential_stub, torch_vk::ops::exponential)
REGISTER_PRIVATEUSE1_DISPATCH(cauchy_stub, torch_vk::ops::cauchy)
REGISTER_PRIVATEUSE1_DISPATCH(log_normal_stub, torch_vk::ops::log_normal)
REGISTER_PRIVATEUSE1_DISPATCH(geometric_stub, torch_vk::ops::geometric)
REGISTER_PRIVATEUSE1_DISPATCH(bernoulli_scalar_stub, torch_vk::ops::bernoulli_scalar)
REGISTER_PRIVATEUSE1_DISPATCH(bernoulli_tensor_stub, torch_vk::ops::bernoulli_tensor)
REGISTER_PRIVATEUSE1_DISPATCH(random_from_to_stub, torch_vk::ops::integers_from)
REGISTER_PRIVATEUSE1_DISPATCH(random_full_64_bits_range_stub, torch_vk::ops::any_64_bits)
REGISTER_PRIVATEUSE1_DISPATCH(random_stub, torch_vk::ops::natural_numbers)
}  // namespace at::native
