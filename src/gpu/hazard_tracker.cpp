#include "gpu/hazard_tracker.h"

#include <algorithm>

namespace torch_vk::gpu {

bool HazardTracker::admit(std::span<const Access> accesses) {
  const bool barrier =
      unsynchronised_.size() >= kMaxRanges ||
      std::ranges::any_of(accesses, [this](const Access& access) { return conflicts(access); });
  if (barrier) {
    clear();
  }
  unsynchronised_.insert(unsynchronised_.end(), accesses.begin(), accesses.end());
  return barrier;
}

bool HazardTracker::conflicts(const Access& access) const {
  return std::ranges::any_of(unsynchronised_, [&](const Access& earlier) {
    return (access.writes() || earlier.writes()) &&
           std::max(access.begin, earlier.begin) < std::min(access.end, earlier.end);
  });
}

}  // namespace torch_vk::gpu
