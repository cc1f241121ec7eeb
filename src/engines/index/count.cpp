#include "engines/index/count.h"

#include <limits>

#include "backend/allocator.h"
#include "engines/index/indexing.h"
#include "engines/scan/chunks.h"

namespace torch_vk {

at::Tensor count_bins(Launch& launch, int64_t points, int64_t bins, bool wide) {
  constexpr int64_t kMostInt32 = std::numeric_limits<int32_t>::max();
  const at::Tensor counts =
      allocate_tensor({bins}, wide || points > kMostInt32 ? at::kLong : at::kInt).zero_();
  if (points == 0) {
    return counts;
  }
  // A workgroup's own counters have 32 bits.
  const int64_t workgroups = std::max(tuning().compute_units * tuning().count_workgroups_per_unit,
                                      2 * points / kMostInt32 + 1);
  const Chunks chunks = split_into(workgroups, points, kWorkgroupSize * tuning().count_items);
  launch.define("SLOTS", tuning().count_slots)
      .define("ITEMS", tuning().count_items)
      .index("points", points)
      .index("chunk", chunks.length)
      .output("counts", counts)
      .run_workgroups(chunks.count);
  return counts;
}

at::Tensor count_indices(const at::Tensor& index, int64_t size, bool wide) {
  Launch launch("engines/index/count.comp", at::kInt);
  launch.may_fault(kIndexError).input("chosen", View(index).with_rank(1), Describe::Strides);
  return count_bins(launch, index.numel(), size, wide);
}

}  // namespace torch_vk
