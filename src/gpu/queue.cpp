#include "gpu/queue.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

// Cost is counted in bytes of memory traffic; this many operations take as long as one byte.
constexpr uint64_t kOperationsPerByte = 64;
// A batch this large goes out if the GPU is about to run dry...
constexpr uint32_t kEarlyCommands = 16;
constexpr uint64_t kEarlyCost = uint64_t{32} << 20;
// ...and one this large in any case, which keeps batches far below desktop watchdogs' limits.
constexpr uint32_t kMaxCommands = 256;
constexpr uint64_t kMaxCost = uint64_t{1} << 30;

constexpr uint64_t kArgumentRingBytes = uint64_t{1} << 20;
constexpr uint64_t kRingAlignment = 64;
// Waking from sleep costs more than most short waits last.
constexpr std::chrono::microseconds kSpinTime{200};
constexpr std::chrono::nanoseconds kSleepTime = std::chrono::milliseconds(50);

void place_barrier(vk::CommandBuffer commands, bool for_host) {
  using Stage = vk::PipelineStageFlagBits;
  using Use = vk::AccessFlagBits;
  const vk::PipelineStageFlags stages = Stage::eComputeShader | Stage::eTransfer;
  const vk::AccessFlags writes = Use::eShaderWrite | Use::eTransferWrite;
  const vk::AccessFlags all = writes | Use::eShaderRead | Use::eTransferRead;
  const vk::MemoryBarrier barrier{.srcAccessMask = writes,
                                  .dstAccessMask = for_host ? all | Use::eHostRead : all};
  commands.pipelineBarrier(stages, for_host ? stages | Stage::eHost : stages, {}, barrier, {}, {});
}

}  // namespace

void Queue::check_alive() const {
  if (const vk::Result failure = failure_; failure != vk::Result::eSuccess) [[unlikely]] {
    throw Error("The \"vk\" device " + context_.adapter.capabilities().name + " is lost (" +
                vk::to_string(failure) +
                "), and its tensors with it. The CPU still works: save what it holds, and restart "
                "the process.");
  }
}

template <typename Call>
void Queue::or_lose_device(const Call& call) {
  check_alive();
  try {
    call();
  } catch (const vk::SystemError& error) {
    failure_ = static_cast<vk::Result>(error.code().value());
    check_alive();
  }
}

Queue::Queue(const Context& context)
    : context_(context),
      queue_(context.device.getQueue(context.adapter.queue_family(), 0)),
      arguments_{Buffer(context, kArgumentRingBytes, BufferUse::Arguments)},
      uploads_{Buffer(context, Ring::kSegments * kMaxStagedBytes, BufferUse::Transfers)} {
  const vk::SemaphoreTypeCreateInfo timeline{.semaphoreType = vk::SemaphoreType::eTimeline};
  timeline_ = context.device.createSemaphore({.pNext = &timeline});
  const vk::CommandPool pool = context.device.createCommandPool({
      .flags = vk::CommandPoolCreateFlagBits::eResetCommandBuffer,
      .queueFamilyIndex = context.adapter.queue_family(),
  });
  std::ranges::copy(context.device.allocateCommandBuffers(
                        {.commandPool = pool, .commandBufferCount = kMaxBatchesInFlight}),
                    batches_.begin());
}

void Queue::dispatch(const Dispatch& work) {
  if (work.groups == 0) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  std::span<const std::byte> pushed = work.arguments;
  uint64_t spilled = 0;
  if (pushed.size() > context_.adapter.capabilities().push_constant_bytes) {
    spilled = put(arguments_, work.arguments).device_address();
    pushed = std::as_bytes(std::span(&spilled, 1));
  }
  const vk::CommandBuffer commands = begin_command(work.accesses);
  if (std::exchange(bound_, work.kernel.pipeline) != work.kernel.pipeline) {
    commands.bindPipeline(vk::PipelineBindPoint::eCompute, bound_);
  }
  commands.pushConstants(work.kernel.layout, vk::ShaderStageFlagBits::eCompute, 0,
                         static_cast<uint32_t>(pushed.size()), pushed.data());
  const uint64_t rows = (work.groups + kMaxGroupsPerAxis - 1) / kMaxGroupsPerAxis;
  commands.dispatch(static_cast<uint32_t>((work.groups + rows - 1) / rows),
                    static_cast<uint32_t>(rows), 1);

  uint64_t cost = work.operations / kOperationsPerByte;
  for (const Access& access : work.accesses) {
    cost += access.end - access.begin;
  }
  end_command(cost, work.timed);
}

void Queue::copy(const Endpoint& source, const Endpoint& target, uint64_t bytes) {
  const std::array accesses{Access{source.address, source.address + bytes, false},
                            Access{target.address, target.address + bytes, true}};
  const std::scoped_lock lock(mutex_);
  record_copy(source.location, target.location, bytes, accesses);
}

void Queue::stage(std::span<const std::byte> source, const Endpoint& target) {
  const std::array accesses{Access{target.address, target.address + source.size(), true}};
  const std::scoped_lock lock(mutex_);
  record_copy(put(uploads_, source), target.location, source.size(), accesses);
}

void Queue::record_copy(const Location& source, const Location& target, uint64_t bytes,
                        std::span<const Access> accesses) {
  constexpr uint64_t kBusSlowdown = 16;
  begin_command(accesses).copyBuffer(source.buffer->handle(), target.buffer->handle(),
                                     vk::BufferCopy{source.offset, target.offset, bytes});
  end_command(bytes * kBusSlowdown);
}

void Queue::write_timestamp(vk::QueryPool pool, uint32_t query) {
  const std::scoped_lock lock(mutex_);
  const vk::CommandBuffer commands = begin_command({});
  commands.resetQueryPool(pool, query, 1);
  commands.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, pool, query);
  if (submit_after_stamp_) {
    submit();
  }
}

Location Queue::put(Ring& ring, std::span<const std::byte> bytes) {
  const uint64_t segment_bytes = ring.buffer.size() / Ring::kSegments;
  if (ring.used + bytes.size() > segment_bytes) {
    const size_t next = (ring.segment + 1) % Ring::kSegments;
    if (ring.last_use[next] > submitted_) {
      submit();
    }
    wait(ring.last_use[next]);
    ring.segment = next;
    ring.used = 0;
  }
  const Location location{&ring.buffer, ring.segment * segment_bytes + ring.used};
  std::memcpy(location.mapping(), bytes.data(), bytes.size());
  ring.used += (bytes.size() + kRingAlignment - 1) / kRingAlignment * kRingAlignment;
  ring.last_use[ring.segment] = submitted_ + 1;
  return location;
}

vk::CommandBuffer Queue::begin_command(std::span<const Access> accesses) {
  check_alive();
  if (!recording_) {
    const Position batch = submitted_ + 1;
    if (batch > kMaxBatchesInFlight) {
      wait(batch - kMaxBatchesInFlight);
    }
    const vk::CommandBuffer commands = batches_[batch % kMaxBatchesInFlight];
    or_lose_device(
        [&] { commands.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit}); });
    recording_ = commands;
  }
  if (hazards_.admit(accesses)) {
    place_barrier(recording_, /*for_host=*/false);
  }
  return recording_;
}

void Queue::end_command(uint64_t cost, bool timed) {
  ++commands_;
  cost_ += cost;
  const bool full = commands_ >= kMaxCommands || cost_ >= kMaxCost;
  const bool worthwhile = commands_ % kEarlyCommands == 0 || cost_ >= kEarlyCost;
  if (full || (worthwhile && (submitted_ == 0 || reached(submitted_ - 1)))) {
    // Not for ever: a recorder other than the profiler sends no stamps.
    if (!timed || std::exchange(submit_after_stamp_, true)) {
      submit();
    }
  }
}

void Queue::submit() {
  check_alive();
  if (!recording_) {
    return;
  }
  const vk::CommandBuffer commands = std::exchange(recording_, nullptr);
  bound_ = nullptr;
  commands_ = 0;
  cost_ = 0;
  submit_after_stamp_ = false;
  hazards_.clear();
  place_barrier(commands, /*for_host=*/true);

  const Position batch = submitted_ + 1;
  const vk::TimelineSemaphoreSubmitInfo signal{.signalSemaphoreValueCount = 1,
                                               .pSignalSemaphoreValues = &batch};
  or_lose_device([&] {
    commands.end();
    queue_.submit(vk::SubmitInfo{
        .pNext = &signal,
        .commandBufferCount = 1,
        .pCommandBuffers = &commands,
        .signalSemaphoreCount = 1,
        .pSignalSemaphores = &timeline_,
    });
  });
  submitted_ = batch;
}

Position Queue::flush() {
  const std::scoped_lock lock(mutex_);
  submit();
  return submitted_;
}

Position Queue::end() {
  const std::scoped_lock lock(mutex_);
  return recording_ ? submitted_ + 1 : submitted_;
}

bool Queue::reached(Position position) {
  if (position <= completed_) {
    return true;
  }
  // A racing thread may store an older value, which only costs another query.
  Position now = 0;
  or_lose_device([&] { now = context_.device.getSemaphoreCounterValue(timeline_); });
  completed_ = now;
  return position <= now;
}

void Queue::wait(Position position, WaitHook hook) {
  using Clock = std::chrono::steady_clock;
  const bool spin = !context_.adapter.capabilities().software;  // it needs the cores itself
  const Clock::time_point start = Clock::now();
  while (!reached(position)) {
    if (spin && Clock::now() - start < kSpinTime) {
      continue;
    }
    vk::Result result = vk::Result::eSuccess;
    or_lose_device([&] {
      result = context_.device.waitSemaphores(
          {.semaphoreCount = 1, .pSemaphores = &timeline_, .pValues = &position},
          kSleepTime.count());
    });
    if (result == vk::Result::eTimeout && hook != nullptr) {
      hook();
    }
  }
}

void Queue::while_idle(const std::function<void()>& action) {
  const std::scoped_lock lock(mutex_);
  submit();
  or_lose_device([&] { queue_.waitIdle(); });
  action();
}

}  // namespace torch_vk::gpu
