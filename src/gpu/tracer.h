#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "gpu/queue.h"
#include "gpu/timers.h"

namespace torch_vk::gpu {

/// Times labelled work by the device's clock, and places it on the host's. Thread-safe.
class Tracer {
 public:
  Tracer(Queue& queue, Timers& timers) : queue_(queue), timers_(timers) {}

  /// Forgets any earlier trace.
  void start();
  /// In the order of their starts.
  std::vector<Slice> finish();

  /// `record` passes one command to the queue, with the lap that it is given.
  template <typename Record>
  void time_command(Label label, const Record& record) {
    if (label == kUntraced) [[likely]] {
      record(nullptr);
    } else {
      record_with_lap(label, record);
    }
  }

  /// For a transfer that the host makes itself, since it maps the device's memory.
  template <typename Transfer>
  void time_host(Label label, const Transfer& transfer) {
    const int64_t start = label == kUntraced ? 0 : host_time();
    transfer();
    if (label != kUntraced) [[unlikely]] {
      const Slice slice{label, start, host_time() - start};
      const std::scoped_lock lock(mutex_);
      trace_.on_host.push_back(slice);
    }
  }

 private:
  /// One moment on both clocks.
  struct Anchor {
    int64_t device;
    int64_t host;
  };
  struct Pending {
    Label label;
    Lap lap;
    Position position;
  };
  struct Trace {
    std::optional<Anchor> origin;
    /// The last reading, and the nanoseconds up to it. Short steps survive a counter that wraps.
    std::optional<uint64_t> ticks;
    double device_time = 0;
    std::vector<Slice> on_device;
    std::vector<Slice> on_host;
  };

  static int64_t host_time();
  void record_with_lap(Label label, const std::function<void(const Lap*)>& record);
  int64_t read_and_release(Timer* timer);
  void read_finished_laps();
  Anchor compare_clocks();

  Queue& queue_;
  Timers& timers_;
  std::mutex mutex_;  // guards all below
  std::deque<Pending> pending_;
  Trace trace_;
};

}  // namespace torch_vk::gpu
