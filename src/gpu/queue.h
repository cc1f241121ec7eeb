#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

#include "gpu/buffer.h"
#include "gpu/dispatch.h"
#include "gpu/fault_tracker.h"
#include "gpu/hazard_tracker.h"
#include "gpu/submitter.h"
#include "gpu/timeline.h"
#include "gpu/timers.h"

namespace torch_vk::gpu {

/// One side of a copy: where it is for Vulkan, and the address that hazards know it by.
struct Endpoint {
  Location location;
  uint64_t address;
};

/// The device's one ordered stream of work. It gathers commands in batches, and places the
/// barriers between them. Thread-safe.
class Queue {
 public:
  /// The most that one stage() takes.
  static constexpr uint64_t kMaxStagedBytes = uint64_t{4} << 20;

  /// A batch holds arithmetic for at most so many seconds, or one dispatch.
  Queue(const Context& context, double time_limit);

  FaultTracker& faults() { return faults_; }

  // A command with a `lap` runs alone, between the stamps of its timers.
  /// `fills` run in its place if its kernel does not compile.
  void dispatch(const Dispatch& work, std::span<const Batch::Fill> fills, const Lap* lap);
  void copy(const Endpoint& source, const Endpoint& target, uint64_t bytes, const Lap* lap);
  /// Copies host bytes to the device without waiting. The caller may reuse them at once.
  void stage(std::span<const std::byte> source, const Endpoint& target, const Lap* lap);
  void write_timestamp(const Timer& timer);

  /// Submits what has been recorded, and returns the position at its end.
  Position flush();
  /// The same for the sake of one position. Later work goes out beside the caller's wait for it.
  void flush_for(Position position);
  /// The position that flush() would return.
  Position end();
  /// See Device::submit_checks().
  void submit_checks();
  bool reached(Position position) { return timeline_.reached(position); }
  /// How far the device was last seen to have come.
  Position completed() const { return timeline_.completed(); }
  /// The position must have been submitted.
  void wait(Position position, WaitHook hook = nullptr);
  /// Runs `action` with the device idle and nothing being submitted.
  void while_idle(const std::function<void()>& action);

 private:
  /// Mapped memory that is handed out in a circle; a segment is reused once its work is done.
  struct Ring {
    static constexpr size_t kSegments = 4;
    Buffer buffer;
    std::array<Position, kSegments> last_use{};
    size_t segment = 0;
    uint64_t used = 0;
  };

  Location put(Ring& ring, std::span<const std::byte> bytes);
  Batch& begin_command(std::span<const Access> accesses, const Lap* lap);
  void end_command(uint64_t cost, const Lap* lap);
  void record_copy(const Location& source, const Location& target, uint64_t bytes,
                   std::span<const Access> accesses, const Lap* lap);
  bool may_submit_early();
  void close_batch();
  void submit();
  void submit_later();

  const Context& context_;
  double time_limit_;
  Timeline timeline_;
  Buffer reports_;
  FaultTracker faults_;

  std::mutex mutex_;  // guards all below
  Ring arguments_;
  Ring uploads_;
  Submitter submitter_;
  HazardTracker hazards_;
  Batch* batch_ = nullptr;
  uint32_t commands_ = 0;
  uint64_t cost_ = 0;
  double seconds_ = 0;
  std::chrono::steady_clock::time_point last_submission_;
  /// When work first became worth submitting after the last flush.
  std::optional<std::chrono::steady_clock::time_point> resumed_;
  /// The last batch that may have to wait for a kernel.
  Position last_compiling_ = 0;
};

}  // namespace torch_vk::gpu
