#include "gpu/submitter.h"

#include "gpu/error.h"

namespace torch_vk::gpu {

Submitter::Submitter(const Context& context, Timeline& timeline)
    : context_(context),
      timeline_(timeline),
      queue_(context.device.getQueue(context.adapter.queue_family(), 0)) {
  const vk::CommandPool pool = context.device.createCommandPool({
      .flags = vk::CommandPoolCreateFlagBits::eResetCommandBuffer,
      .queueFamilyIndex = context.adapter.queue_family(),
  });
  buffers_ = context.device.allocateCommandBuffers(
      {.commandPool = pool, .commandBufferCount = kMaxBatchesInFlight});
  thread_ = std::thread(&Submitter::serve, this);
}

Submitter::~Submitter() {
  stopping_ = true;
  send_later();
  thread_.join();
}

Batch& Submitter::open() {
  const Position position = closed_ + 1;
  if (position > kMaxBatchesInFlight) {
    timeline_.wait(position - kMaxBatchesInFlight);
  }
  Batch& batch = batches_[position % kMaxBatchesInFlight];
  batch.commands.clear();
  batch.arguments.clear();
  batch.fills.clear();
  return batch;
}

void Submitter::send() {
  const std::scoped_lock lock(sending_);
  for (; sent_ < closed_; ++sent_) {
    const Position position = sent_ + 1;
    const vk::CommandBuffer buffer = buffers_[position % kMaxBatchesInFlight];
    const vk::Semaphore semaphore = timeline_.semaphore();
    const vk::TimelineSemaphoreSubmitInfo signal{.signalSemaphoreValueCount = 1,
                                                 .pSignalSemaphoreValues = &position};
    timeline_.or_lose_device([&] {
      batches_[position % kMaxBatchesInFlight].record(buffer,
                                                      context_.adapter.runs_dispatches_in_turn());
      const vk::Fence fence = timeline_.fence_for(position);
      const auto encoding = context_.lock_buffer_list();
      queue_.submit(
          vk::SubmitInfo{
              .pNext = &signal,
              .commandBufferCount = 1,
              .pCommandBuffers = &buffer,
              .signalSemaphoreCount = 1,
              .pSignalSemaphores = &semaphore,
          },
          fence);
    });
  }
}

void Submitter::send_later() {
  std::unique_lock lock(waking_);
  ++requests_;
  lock.unlock();
  wake_.notify_one();
}

void Submitter::wait_until_idle() {
  const std::scoped_lock lock(sending_);
  timeline_.or_lose_device([&] { queue_.waitIdle(); });
}

void Submitter::serve() {
  uint64_t served = 0;
  const auto is_wanted = [&] { return requests_ != served; };
  while (!stopping_) {
    if (!spin_until(context_.adapter.capabilities(), is_wanted)) {
      std::unique_lock lock(waking_);
      wake_.wait(lock, is_wanted);
    }
    served = requests_;
    try {
      send();
    } catch (const Error&) {
      return;  // The device is lost, and the program's own calls say so.
    }
  }
}

}  // namespace torch_vk::gpu
