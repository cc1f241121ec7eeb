#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "engines/sort/order.h"
#include "kernel/launch.h"

namespace torch_vk {

/// Rows of values, read as unsigned integers that compare as the values should.
class Keys {
 public:
  Keys(const at::Tensor& rows, bool descending, std::optional<Bounds> bounds = {});

  int64_t rows() const { return source_.numel() / length(); }
  int64_t length() const { return source_.size(-1); }
  /// No key is wider.
  int64_t bits() const { return bits_; }
  int64_t bytes_per_key() const { return source_.element_size() == 8 ? 8 : 4; }
  /// What positions and counts within a row need.
  at::ScalarType count_dtype() const;

  /// Lets kernels find out how wide the keys of integers really are. The host does not learn it.
  void measure();

  /// For a kernel that includes keys.glsl.
  Launch start(Source source) const;
  /// The same if it includes engines/scan/workgroup.glsl too.
  Launch start_counting(Source source) const;
  bool counts_with_subgroups() const;

 private:
  at::Tensor source_;
  bool descending_;
  int64_t bits_;
  /// An integer's key is its distance from this.
  uint64_t origin_ = 0;
  at::Tensor extremes_;
};

/// Where sorted rows go, as contiguous tensors of which the last dimension may be shorter.
struct SortTarget {
  at::Tensor values;
  at::Tensor positions;
  /// If defined, what to give in place of each position.
  at::Tensor labels;

  /// For a kernel that includes target.glsl.
  Launch& bind(Launch& launch) const;
};

/// For a kernel that includes rank.glsl.
void bind_rank(Launch& launch, Rank rank);

}  // namespace torch_vk
