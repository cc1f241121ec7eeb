#include "gpu/timers.h"

#include "gpu/error.h"

namespace torch_vk::gpu {

Timers::Timers(const Context& context)
    : context_(context),
      valid_bits_(context.adapter.physical()
                      .getQueueFamilyProperties()[context.adapter.queue_family()]
                      .timestampValidBits) {}

Timer* Timers::acquire() {
  constexpr uint32_t kTimersPerPool = 4096;  // Metal allows only about 32 pools.
  const Capabilities& capabilities = context_.adapter.capabilities();
  if (capabilities.nanoseconds_per_tick == 0) {
    throw Error(capabilities.name + " has no clock that events or the profiler could read");
  }
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) {
    const vk::QueryPool pool = context_.device.createQueryPool(
        {.queryType = vk::QueryType::eTimestamp, .queryCount = kTimersPerPool});
    for (uint32_t query = 0; query < kTimersPerPool; ++query) {
      spare_.push_back(&all_.emplace_back(Timer{pool, query}));
    }
  }
  Timer* timer = spare_.back();
  spare_.pop_back();
  return timer;
}

void Timers::release(Timer* timer) {
  const std::scoped_lock lock(mutex_);
  spare_.push_back(timer);
}

uint64_t Timers::ticks(const Timer& timer) const {
  const auto flags = vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait;
  return context_.device
      .getQueryPoolResult<uint64_t>(timer.pool, timer.query, 1, sizeof(uint64_t), flags)
      .value;
}

double Timers::nanoseconds_between(uint64_t start_ticks, uint64_t end_ticks) const {
  // A short counter wraps, so the difference is a signed number of as many bits.
  const uint32_t unused_bits = 64 - valid_bits_;
  const int64_t passed =
      static_cast<int64_t>((end_ticks - start_ticks) << unused_bits) >> unused_bits;
  return static_cast<double>(passed) * context_.adapter.capabilities().nanoseconds_per_tick;
}

}  // namespace torch_vk::gpu
