#include "engines/scan/compaction.h"

#include "backend/allocator.h"
#include "engines/scan/scan.h"

namespace torch_vk {
namespace {

/// What one aligned load brings.
constexpr int64_t kFlagsPerThread = 16;

int64_t misalignment(const at::Tensor& mask) {
  return static_cast<int64_t>(View(mask).address % kFlagsPerThread);
}

}  // namespace

Compaction::Compaction(const at::Tensor& mask) : mask_(mask.to(at::kBool).contiguous()) {
  const int64_t flags = mask_.numel() > 0 ? misalignment(mask_) + mask_.numel() : 0;
  ends_ = allocate_tensor({ceil_div(flags, kWorkgroupSize * kFlagsPerThread)}, at::kLong);
  Launch launch("engines/scan/count_selected.comp", at::kInt);
  bind(launch).result("ends", ends_).run_workgroups(ends_.numel());
  if (ends_.numel() > 1) {
    scan_along(Scan::Sum, ends_, 0, ends_);
  }
}

int64_t Compaction::count() const { return ends_.numel() > 0 ? ends_[-1].item<int64_t>() : 0; }

void Compaction::run(Launch& launch) const {
  bind(launch).input("ends", ends_).run_workgroups(ends_.numel());
}

Launch& Compaction::bind(Launch& launch) const {
  return launch.use_subgroups()
      .define("ITEMS", kFlagsPerThread)
      .index("elements", mask_.numel())
      .index("misalignment", misalignment(mask_))
      .input("mask", mask_, Describe::Address);
}

}  // namespace torch_vk
