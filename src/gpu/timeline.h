#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "gpu/buffer.h"
#include "gpu/dispatch.h"

namespace torch_vk::gpu {

/// Polls for a moment, since waking from sleep costs more than most short waits last.
template <typename Condition>
bool spin_until(const Capabilities& capabilities, const Condition& holds) {
  using Clock = std::chrono::steady_clock;
  // A software driver needs the cores itself.
  const auto end = Clock::now() + std::chrono::microseconds(capabilities.software ? 0 : 200);
  while (!holds()) {
    if (Clock::now() >= end) {
      return false;
    }
    std::this_thread::yield();  // The thread that we wait for may be on this core.
  }
  return true;
}

/// Moves a position that threads share, and never backwards.
inline void advance(std::atomic<Position>& shared, Position position) {
  Position seen = shared;
  while (seen < position && !shared.compare_exchange_weak(seen, position)) {
  }
}

/// How far the device has come, and whether it is lost. Thread-safe.
class Timeline {
 public:
  static constexpr size_t kMaxInFlight = 32;

  explicit Timeline(const Context& context);

  vk::Semaphore semaphore() const { return semaphore_; }
  /// What the batch must signal as well, if anything.
  vk::Fence fence_for(Position position);
  /// How far the device was last seen to have come.
  Position completed() const { return completed_; }
  bool reached(Position position);
  void wait(Position position, WaitHook hook = nullptr);

  void check_alive() const;

  /// A failure of this call may have cost recorded work, so no later result could be trusted.
  template <typename Call>
  void or_lose_device(const Call& call) {
    check_alive();
    try {
      call();
    } catch (const vk::SystemError& error) {
      failure_ = static_cast<vk::Result>(error.code().value());
      check_alive();
    }
  }

 private:
  void confirm(Position signalled);

  const Context& context_;
  vk::Semaphore semaphore_;
  std::vector<vk::Fence> fences_;
  std::mutex confirming_;
  std::atomic<Position> completed_ = 0;
  std::atomic<vk::Result> failure_ = vk::Result::eSuccess;
};

}  // namespace torch_vk::gpu
