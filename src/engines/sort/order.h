#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <variant>

// All of these take rows along the last dimension. Equal elements stay in their order, zeros are
// equal, and NaN is the largest value. None waits for the device.

namespace torch_vk {

/// What integers are known to lie between, inclusive. Fewer bits are sorted faster.
struct Bounds {
  int64_t lowest;
  int64_t highest;
};

/// Elements of rows, and where they were.
struct Ranked {
  at::Tensor values;
  at::Tensor positions;
};

/// The lower median. Unless NaN is skipped, the first NaN stands for a row that has one.
struct Median {
  bool skips_nan;
};

/// A place in sorted order, counted from 0.
using Rank = std::variant<int64_t, Median>;

/// Fills tensors whose last dimension says how many of the first elements are wanted.
void sort_into(const at::Tensor& rows, bool descending, const Ranked& out);

/// In ascending order. The positions are int32 if that is enough.
Ranked sort_rows(const at::Tensor& rows, std::optional<Bounds> bounds = {});

/// Each row's element of a rank, in a last dimension of 1.
Ranked element_of_rank(const at::Tensor& rows, Rank rank);

/// Whether each element differs from the one before it, as the first does.
at::Tensor run_starts(const at::Tensor& rows);

}  // namespace torch_vk
