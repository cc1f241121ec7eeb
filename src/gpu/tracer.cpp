#include "gpu/tracer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

namespace torch_vk::gpu {

int64_t Tracer::host_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void Tracer::start() {
  const std::scoped_lock lock(mutex_);
  queue_.wait(queue_.flush());
  read_finished_laps();
  trace_ = {};
  trace_.origin = compare_clocks();
}

std::vector<Slice> Tracer::finish() {
  const std::scoped_lock lock(mutex_);
  queue_.wait(queue_.flush());
  read_finished_laps();
  std::vector<Slice> slices = std::move(trace_.on_device);
  if (trace_.origin && !slices.empty()) {
    // The clocks drift apart, so starts are interpolated between two comparisons.
    const Anchor first = *trace_.origin;
    const Anchor last = compare_clocks();
    const double rate = static_cast<double>(last.host - first.host) /
                        static_cast<double>(std::max<int64_t>(last.device - first.device, 1));
    for (Slice& slice : slices) {
      slice.start =
          first.host + std::llround(rate * static_cast<double>(slice.start - first.device));
    }
  }
  slices.insert(slices.end(), trace_.on_host.begin(), trace_.on_host.end());
  trace_ = {};

  // The commands ran one at a time. Only the error of the comparisons could make them overlap.
  std::ranges::stable_sort(slices, {}, &Slice::start);
  for (size_t i = 1; i < slices.size(); ++i) {
    slices[i].start = std::max(slices[i].start, slices[i - 1].start + slices[i - 1].duration);
  }
  return slices;
}

void Tracer::record_with_lap(Label label, const std::function<void(const Lap*)>& record) {
  const std::scoped_lock lock(mutex_);
  if (!trace_.origin) {
    trace_.origin = compare_clocks();
  }
  read_finished_laps();  // so that a long trace needs only the timers of the work in flight
  const Lap lap{timers_.acquire(), timers_.acquire()};
  record(&lap);
  pending_.push_back({label, lap, queue_.end()});
}

int64_t Tracer::read_and_release(Timer* timer) {
  const uint64_t ticks = timers_.ticks(*timer);
  timers_.release(timer);
  trace_.device_time += timers_.nanoseconds_between(trace_.ticks.value_or(ticks), ticks);
  trace_.ticks = ticks;
  return std::llround(trace_.device_time);
}

void Tracer::read_finished_laps() {
  while (!pending_.empty() && pending_.front().position <= queue_.completed()) {
    const Pending done = pending_.front();
    pending_.pop_front();
    const int64_t start = read_and_release(done.lap.start);
    trace_.on_device.push_back({done.label, start, read_and_release(done.lap.end) - start});
  }
}

/// The host hears of a stamp a little late, so the quickest of some round trips is the truest. What
/// error remains makes work seem late, and never earlier than its launch.
Tracer::Anchor Tracer::compare_clocks() {
  constexpr int kRoundTrips = 16;
  const auto round_trip = [this] {
    Timer* timer = timers_.acquire();
    queue_.write_timestamp(*timer);
    queue_.wait(queue_.flush());
    const int64_t host = host_time();
    return Anchor{read_and_release(timer), host};
  };
  Anchor best = round_trip();
  for (int trip = 1; trip < kRoundTrips; ++trip) {
    best = std::ranges::min(best, round_trip(), {},
                            [](const Anchor& anchor) { return anchor.host - anchor.device; });
  }
  return best;
}

}  // namespace torch_vk::gpu
