#pragma once

#include <cstdint>

#include "kernel/launch.h"

namespace torch_vk {

/// Shares rows out among teams of threads, for kernels that include engines/reduce/team.glsl.
class Teams {
 public:
  /// `strided` says that neighbouring rows lie closer in memory than a row's own elements.
  Teams(int64_t rows, int64_t length, bool strided);

  int64_t size() const { return int64_t{1} << shift_; }
  /// How many workgroups give every row a team.
  int64_t workgroups() const { return ceil_div(rows_, kWorkgroupSize / size()); }
  Launch& bind(Launch& launch) const;

 private:
  int64_t rows_;
  bool strided_;
  int64_t shift_ = 0;
};

/// Runs a kernel that includes engines/reduce/rows.glsl. `rows` is contiguous, as [outer, length,
/// spacing]. `tensors` are all that it moves by vectors.
void run_by_rows(Launch& launch, const View& rows, std::initializer_list<View> tensors);

}  // namespace torch_vk
