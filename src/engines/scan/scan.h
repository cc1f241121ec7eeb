#pragma once

#include <ATen/core/Tensor.h>

#include "kernel/view.h"

namespace torch_vk {

/// How elements are combined; combiners.glsl has each. WideSum does not overflow on the way.
enum class Scan : uint8_t { Sum, WideSum, Product, Max, Min, LogSumExp };

/// An inclusive scan. For Max and Min, `indices` may be a contiguous tensor for the positions.
void scan_along(Scan kind, const at::Tensor& self, int64_t dim, const at::Tensor& values,
                const View& indices = {});

}  // namespace torch_vk
