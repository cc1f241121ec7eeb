#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "gpu/access.h"

namespace torch_vk::gpu {

/// Decides where barriers go: between two commands that touch the same bytes, one of them writing.
class HazardTracker {
 public:
  /// Past this many unsynchronised ranges, a barrier costs less than the search.
  static constexpr size_t kMaxRanges = 128;

  /// Takes note of the next command, and says whether a barrier must come before it.
  [[nodiscard]] bool admit(std::span<const Access> accesses);

  /// Forgets all earlier commands, because a barrier has been placed after them.
  void clear() { unsynchronised_.clear(); }

 private:
  bool conflicts(const Access& access) const;

  std::vector<Access> unsynchronised_;
};

}  // namespace torch_vk::gpu
