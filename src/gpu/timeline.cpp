#include "gpu/timeline.h"

#include "gpu/error.h"

namespace torch_vk::gpu {

Timeline::Timeline(const Context& context) : context_(context) {
  const vk::SemaphoreTypeCreateInfo type{.semaphoreType = vk::SemaphoreType::eTimeline};
  semaphore_ = context.device.createSemaphore({.pNext = &type});
}

bool Timeline::reached(Position position) {
  if (position <= completed_) {
    return true;
  }
  Position now = 0;
  or_lose_device([&] { now = context_.device.getSemaphoreCounterValue(semaphore_); });
  advance(completed_, now);
  return position <= now;
}

void Timeline::wait(Position position, WaitHook hook) {
  constexpr std::chrono::nanoseconds kSleepTime = std::chrono::milliseconds(50);
  spin_until(context_.adapter.capabilities(), [&] { return reached(position); });
  while (!reached(position)) {
    vk::Result result = vk::Result::eSuccess;
    or_lose_device([&] {
      result = context_.device.waitSemaphores(
          {.semaphoreCount = 1, .pSemaphores = &semaphore_, .pValues = &position},
          kSleepTime.count());
    });
    if (result == vk::Result::eTimeout && hook != nullptr) {
      hook();
    }
  }
}

void Timeline::check_alive() const {
  if (const vk::Result failure = failure_; failure != vk::Result::eSuccess) [[unlikely]] {
    throw Error("The \"vk\" device " + context_.adapter.capabilities().name + " is lost (" +
                vk::to_string(failure) +
                "), and its tensors with it. The CPU still works: save what it holds, and restart "
                "the process.");
  }
}

}  // namespace torch_vk::gpu
