#pragma once

#include <ATen/record_function.h>

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "gpu/dispatch.h"

namespace torch_vk {

/// A launch or a transfer, as the profiler sees it: an event of the calling thread for as long as
/// this object lives, and a label for the work in its device's trace.
class ProfiledCall {
 public:
  struct Record {
    std::string name;
    /// What a transfer moves, or 0 for a launch.
    uint64_t bytes;
    /// The profiler's number for the thread, or 0 if it does not watch that one.
    uint64_t thread;
    c10::DeviceIndex device = -1;
    std::vector<gpu::Slice> slices;
  };

  /// For all devices and threads.
  static void start_trace();
  /// Waits for the devices, and returns the calls in their order.
  static std::vector<Record> finish_trace();

  /// `name` is a function, so that no string is built unless somebody looks.
  template <typename Name>
  explicit ProfiledCall(const Name& name, uint64_t bytes = 0) {
    auto observers = at::getStepCallbacksUnlessEmpty(at::RecordScope::USER_SCOPE);
    if (observers || tracing_.load(std::memory_order_relaxed)) [[unlikely]] {
      begin(std::move(observers), name(), bytes);
    }
  }

  gpu::Label label() const { return label_; }

 private:
  void begin(std::optional<at::StepCallbacks> observers, std::string name, uint64_t bytes);

  static inline std::atomic<bool> tracing_ = false;
  std::optional<at::RecordFunction> event_;
  gpu::Label label_ = gpu::kUntraced;
};

}  // namespace torch_vk
