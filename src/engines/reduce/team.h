#pragma once

#include <cstdint>

#include "kernel/launch.h"

namespace torch_vk {

/// Shares rows out among teams of threads, for kernels that include engines/reduce/team.glsl.
class Teams {
 public:
  /// `strided` says that neighbouring rows lie closer in memory than a row's own elements.
  Teams(int64_t rows, int64_t length, bool strided)
      : Teams(rows, length, strided, tuning().team_elements_per_thread, kWorkgroupSize) {}
  /// A thread takes up to `share` elements of its row, or more if the team fills a workgroup.
  Teams(int64_t rows, int64_t length, bool strided, int64_t share, int64_t workgroup_size);

  int64_t size() const { return int64_t{1} << shift_; }
  /// How many workgroups give every row a team.
  int64_t workgroups() const { return ceil_div(rows_, workgroup_size_ / size()); }
  int64_t workgroup_size() const { return workgroup_size_; }
  /// Doubles their size, which must be below the workgroup's.
  void grow() { ++shift_; }
  /// Grows them while much of the device would be idle, up to a thread for each element of a row.
  void fill_device(int64_t length);
  Launch& bind(Launch& launch) const;

 private:
  int64_t rows_;
  int64_t workgroup_size_;
  bool strided_;
  int64_t shift_ = 0;
};

}  // namespace torch_vk
