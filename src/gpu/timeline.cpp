#include "gpu/timeline.h"

#include <tuple>

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

constexpr const char* kMacAdvice =
    " macOS stops work that holds up the display: see that AGX_RELAX_CDM_CTXSTORE_TIMEOUT is 1 "
    "before anything uses Metal, and try a TORCH_VK_WATCHDOG_MS below 100.";

}  // namespace

Timeline::Timeline(const Context& context) : context_(context) {
  const vk::SemaphoreTypeCreateInfo type{.semaphoreType = vk::SemaphoreType::eTimeline};
  semaphore_ = context.device.createSemaphore({.pNext = &type});
  while (context.adapter.is_moltenvk() && fences_.size() < kMaxInFlight) {
    fences_.push_back(context.device.createFence({}));
  }
}

vk::Fence Timeline::fence_for(Position position) {
  if (fences_.empty()) {
    return nullptr;
  }
  const vk::Fence fence = fences_[position % kMaxInFlight];
  context_.device.resetFences(fence);
  return fence;
}

/// Metal signals the semaphore from the GPU, and MoltenVK learns only later that a batch has
/// failed. It signals the fence after that.
void Timeline::confirm(Position signalled) {
  const std::scoped_lock lock(confirming_);
  for (Position position = completed_ + 1; position <= signalled; ++position) {
    const vk::Fence fence = fences_[position % kMaxInFlight];
    or_lose_device([&] {
      std::ignore = context_.device.waitForFences(fence, vk::True, UINT64_MAX);
      std::ignore = context_.device.getFenceStatus(fence);  // which knows of a loss meanwhile
    });
    advance(completed_, position);
  }
}

bool Timeline::reached(Position position) {
  if (position <= completed_) {
    return true;
  }
  Position now = 0;
  or_lose_device([&] { now = context_.device.getSemaphoreCounterValue(semaphore_); });
  fences_.empty() ? advance(completed_, now) : confirm(now);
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
                "the process." +
                (context_.adapter.is_moltenvk() ? kMacAdvice : ""));
  }
}

}  // namespace torch_vk::gpu
