#pragma once

#include <ATen/core/Generator.h>

#include "backend/generator.h"
#include "engines/elementwise/elementwise.h"

namespace torch_vk::ops {

inline constexpr Literal kDistributions = "ops/random/distributions.glsl";

/// An elementwise kernel whose function takes the index, and may draw from glsl/philox.glsl.
inline Elementwise sampler(const at::TensorIteratorBase& iter,
                           const std::optional<at::Generator>& generator, at::ScalarType dtype,
                           Literal function, Literal file = kDistributions) {
  Elementwise kernel(iter, dtype, {function, file});
  kernel.with_index().philox(next_philox_state(generator));
  return kernel;
}

inline void sample(const at::TensorIteratorBase& iter,
                   const std::optional<at::Generator>& generator, at::ScalarType dtype,
                   Literal function, Scalars scalars = {}) {
  sampler(iter, generator, dtype, function).evaluate(scalars);
}

}  // namespace torch_vk::ops
