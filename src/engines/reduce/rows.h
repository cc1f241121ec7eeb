#pragma once

#include <initializer_list>

#include "engines/reduce/team.h"

namespace torch_vk {

/// How a kernel that includes rows.glsl goes over the rows of its tensors.
class Rows {
 public:
  /// `result` is contiguous, as [outer, length, spacing]. `inputs` are all else that the kernel
  /// moves by vectors.
  Rows(const View& result, std::initializer_list<View> inputs);

  /// Lets each team take many rows, and keep sums for its columns in registers. Returns the number
  /// of workgroups, each of which stores a row of such sums, or 0 if the rows do not suit.
  int64_t sum_columns();

  void run(Launch& launch) const;

 private:
  int64_t vectors() const { return length_ / width_; }

  gpu::Address result_;
  c10::SmallVector<gpu::Address, 4> inputs_;
  int64_t count_;
  int64_t length_;
  int64_t spacing_;
  int64_t width_;
  Teams teams_;
  int64_t slots_ = 0;
  bool holds_ = false;
  int64_t summing_workgroups_ = 0;
};

}  // namespace torch_vk
