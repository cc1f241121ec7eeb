#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "gpu/buffer.h"

namespace torch_vk::gpu {

struct Timer {
  vk::QueryPool pool;
  uint32_t query;
};

/// The timers on both sides of a command.
struct Lap {
  Timer* start;
  Timer* end;
};

/// Reusable slots for readings of the device's clock. Thread-safe.
class Timers {
 public:
  explicit Timers(const Context& context);

  Timer* acquire();
  void release(Timer* timer);
  /// The timer's stamp must have been reached.
  uint64_t ticks(const Timer& timer) const;
  double nanoseconds_between(uint64_t start_ticks, uint64_t end_ticks) const;

 private:
  const Context& context_;
  uint32_t valid_bits_;
  std::mutex mutex_;  // guards all below
  std::deque<Timer> all_;
  std::vector<Timer*> spare_;
};

}  // namespace torch_vk::gpu
