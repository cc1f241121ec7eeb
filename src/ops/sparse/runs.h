#pragma once

#include <ATen/core/Tensor.h>

#include "engines/index/indexing.h"

namespace torch_vk::ops {

/// Term i is weights[i] * source[picks[i]], a row. Either vector may be undefined.
struct Terms {
  at::Tensor source;
  at::Tensor picks;
  at::Tensor weights;
};

/// Sets out[key] to the combination of the terms that have the key, and leaves other rows alone.
/// Equal keys must be neighbours. The time does not depend on how long the runs are, and the result
/// repeats bit for bit. A key or a pick out of range is reported. Max and Min take only floats.
void combine_runs(const at::Tensor& keys, const Terms& terms, Combine combine,
                  const at::Tensor& out);

/// A COO tensor in order, with the values at each index combined into one. It waits for the device.
at::Tensor merge_entries(const at::Tensor& sparse, Combine combine);

}  // namespace torch_vk::ops
