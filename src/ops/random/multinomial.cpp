// Draws categories by their weights. Bad weights are late errors, so nothing here waits.

#include <ATen/MemoryOverlap.h>
#include <ATen/OpMathType.h>
#include <ATen/native/Resize.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "generated/random.h"
#include "ops/random/sampler.h"

namespace torch_vk::ops {
namespace {

using Generator = std::optional<at::Generator>;

constexpr Literal kWeights = "ops/random/weights.glsl";
constexpr FaultKind kBadWeight{FaultKind::Raises::RuntimeError,
                               "invalid multinomial distribution: a probability is {number}"};
constexpr FaultKind kBadTotal{
    FaultKind::Raises::RuntimeError,
    "invalid multinomial distribution: the probabilities add up to {number}"};

at::Tensor widened_like(const at::Tensor& weights) {
  return allocate_tensor(weights.sizes(), at::toOpMathType(weights.scalar_type()));
}

/// The categories whose weights, each divided by an exponential variate, are the largest.
void draw_distinct(const at::Tensor& weights, const Generator& generator, const at::Tensor& out) {
  const at::Tensor speeds = widened_like(weights);
  sampler(iterate({speeds}, {weights}), generator, speeds.scalar_type(), "random_speed", kWeights)
      .may_fault(kBadWeight)
      .evaluate();
  const int64_t count = out.size(1);
  const auto [best, winners] = count == 1 ? speeds.max(1, /*keepdim=*/true) : speeds.topk(count);
  const auto iter = iterate({out}, {winners, best.slice(1, 0, 1)});
  Elementwise(iter, speeds.scalar_type(), {"checked_winner", kWeights})
      .may_fault(kBadTotal)
      .evaluate();
}

void draw_with_replacement(const at::Tensor& weights, const Generator& generator,
                           const at::Tensor& out) {
  const at::Tensor bounds = widened_like(weights);
  const auto iter = iterate({bounds}, {weights});
  Elementwise(iter, bounds.scalar_type(), {"checked_weight", kWeights})
      .may_fault(kBadWeight)
      .evaluate();
  bounds.cumsum_(1);
  Launch("ops/random/multinomial.comp", bounds.scalar_type())
      .may_fault(kBadTotal)
      .philox(next_philox_state(generator))
      .input("bounds", bounds)
      .result("draws", out, Describe::Strides)
      .run_over(out);
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): PyTorch chooses this signature.
at::Tensor& multinomial_out(const at::Tensor& self, int64_t num_samples, bool replacement,
                            Generator generator, at::Tensor& out) {
  // The CPU's limit: float32 holds every integer up to it.
  constexpr int64_t kMostCategories = int64_t{1} << 24;
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2,
              "multinomial: the weights must have 1 or 2 dimensions, but got ", self.dim());
  check_dtype(out, at::kLong);
  const int64_t categories = self.size(-1);
  TORCH_CHECK(num_samples > 0, "multinomial: cannot draw ", num_samples, " samples");
  TORCH_CHECK(replacement ? categories > 0 : num_samples <= categories, "multinomial: cannot draw ",
              num_samples, " samples from ", categories, " categories");
  TORCH_CHECK(categories <= kMostCategories, "multinomial: more than 2^24 categories");
  at::DimVector sizes(self.sizes());
  sizes.back() = num_samples;
  at::native::resize_output(out, sizes);
  at::assert_no_internal_overlap(out);
  if (out.numel() > 0) {
    const auto draw = replacement && num_samples > 1 ? draw_with_replacement : draw_distinct;
    const bool single = self.dim() == 1;
    draw(single ? self.unsqueeze(0) : self, generator, single ? out.unsqueeze(0) : out);
  }
  return out;
}
// NOLINTEND(performance-unnecessary-value-param)

at::Tensor multinomial(const at::Tensor& self, int64_t num_samples, bool replacement,
                       Generator generator) {
  at::Tensor out = allocate_tensor({0}, at::kLong);
  return multinomial_out(self, num_samples, replacement, std::move(generator), out);
}

}  // namespace torch_vk::ops
