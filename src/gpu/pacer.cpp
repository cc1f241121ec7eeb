#include "gpu/pacer.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "gpu/environment.h"
#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

double read_budget() {
  const std::string_view text = environment("TORCH_VK_WATCHDOG_MS");
  int milliseconds = 100;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), milliseconds);
  if (!text.empty() && (error != std::errc() || *rest != '\0' || milliseconds < 1)) {
    throw Error("TORCH_VK_WATCHDOG_MS is '" + std::string(text) +
                "', but takes a number from 1 on.");
  }
  return milliseconds / 1e3;
}

/// A first run may be slow for reasons of its own, and a short one says little about a long one.
bool is_worth_timing(const Dispatch& work) {
  const Kernel::Pace& pace = work.kernel.pace;
  return work.guessed_seconds * std::max(pace.slowdown.load(), 1.0) >= submission_seconds() / 64 &&
         (pace.samples < 3 || work.guessed_seconds > 2 * pace.longest_guess);
}

}  // namespace

double submission_seconds() {
  static const double seconds = read_budget();
  return seconds;
}

void Pacer::dispatch(const Dispatch& work, std::span<const Batch::Fill> fills) {
  if (is_waiting_) [[unlikely]] {
    collect();
  }
  if (!has_clock_ || !is_worth_timing(work)) [[likely]] {
    queue_.dispatch(work, fills, nullptr);
    return;
  }
  Kernel::Pace& pace = work.kernel.pace;
  ++pace.samples;
  pace.longest_guess = std::max(pace.longest_guess.load(), work.guessed_seconds);
  const Lap lap{timers_.acquire(), timers_.acquire()};
  queue_.dispatch(work, fills, &lap);
  const Position position = queue_.end();
  const std::scoped_lock lock(mutex_);
  samples_.push_back({&work.kernel, work.guessed_seconds, lap, position});
  is_waiting_ = true;
}

void Pacer::collect() {
  // A kernel that had little to do this time may have more the next.
  constexpr double kLeastSlowdown = 1.0 / 32;
  const std::scoped_lock lock(mutex_);
  for (; !samples_.empty() && samples_.front().position <= queue_.completed();
       samples_.pop_front()) {
    const auto& [kernel, guess, lap, position] = samples_.front();
    const double seconds =
        timers_.nanoseconds_between(timers_.ticks(*lap.start), timers_.ticks(*lap.end)) / 1e9;
    if (seconds > 0) {
      kernel->pace.slowdown = std::max(seconds / guess, kLeastSlowdown);
    }
    timers_.release(lap.start);
    timers_.release(lap.end);
  }
  is_waiting_ = !samples_.empty();
}

}  // namespace torch_vk::gpu
