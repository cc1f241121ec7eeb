#pragma once

#include <ATen/core/Tensor.h>

#include "kernel/launch.h"

namespace torch_vk {

/// The formats with a sign and a mantissa. Kernels see them as bytes.
bool is_float8(at::ScalarType dtype);

/// The defines of glsl/float8.glsl.
void bind_float8(Launch& launch, at::ScalarType dtype);

/// Casts between one of them and a real dtype. Returns false, having done nothing, for other pairs.
bool try_casting_float8(const at::Tensor& source, const at::Tensor& target);

}  // namespace torch_vk
