#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "gpu/queue.h"
#include "gpu/timers.h"

namespace torch_vk::gpu {

/// How long a submission should take at most, so that no watchdog fires: TORCH_VK_WATCHDOG_MS.
double submission_seconds();

/// Learns how far each kernel's guesses of its time are off, from a few of its longer dispatches.
/// Thread-safe.
class Pacer {
 public:
  Pacer(Queue& queue, Timers& timers, const Capabilities& capabilities)
      : queue_(queue), timers_(timers), has_clock_(capabilities.nanoseconds_per_tick > 0) {}

  /// Passes the dispatch to the queue, and maybe times it.
  void dispatch(const Dispatch& work, std::span<const Batch::Fill> fills);
  /// Reads the times of what has finished.
  void collect();

 private:
  struct Sample {
    const Kernel* kernel;
    double guess;
    Lap lap;
    Position position;
  };

  Queue& queue_;
  Timers& timers_;
  bool has_clock_;
  std::atomic<bool> is_waiting_ = false;
  std::mutex mutex_;  // guards the samples
  std::deque<Sample> samples_;
};

}  // namespace torch_vk::gpu
