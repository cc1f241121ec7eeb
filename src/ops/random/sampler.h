#pragma once

#include <ATen/core/Generator.h>

#include "backend/generator.h"
#include "ops/elementwise/elementwise.h"

namespace torch_vk::ops {

/// An elementwise kernel whose expression may call the functions of philox.glsl.
inline Elementwise sampler(const at::TensorIteratorBase& iter,
                           const std::optional<at::Generator>& generator, at::ScalarType dtype,
                           Literal expression) {
  const PhiloxStream stream = next_stream(generator);
  Elementwise kernel(iter, dtype, expression);
  kernel.scalar("philox_seed", stream.seed, at::kUInt64)
      .scalar("philox_offset", stream.offset, at::kUInt64)
      .include("ops/random/philox.glsl");
  return kernel;
}

inline void sample(const at::TensorIteratorBase& iter,
                   const std::optional<at::Generator>& generator, at::ScalarType dtype,
                   Literal expression, std::initializer_list<NamedScalar> scalars = {}) {
  sampler(iter, generator, dtype, expression).evaluate(scalars);
}

}  // namespace torch_vk::ops
