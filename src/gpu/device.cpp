#include "gpu/device.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <vector>

#include "gpu/error.h"
#include "gpu/kernel_builder.h"
#include "gpu/memory.h"
#include "gpu/queue.h"

namespace torch_vk::gpu {
namespace {

constexpr uint64_t kDownloadBytes = uint64_t{16} << 20;
constexpr uint32_t kTimersPerPool = 512;

std::atomic<WaitHook> wait_hook = nullptr;

Endpoint host_endpoint(const Location& location) {
  return {location, reinterpret_cast<uint64_t>(location.mapping())};
}

}  // namespace

struct Timer {
  vk::QueryPool pool;
  uint32_t query;
};

struct Device::Parts {
  Parts(const Adapter& adapter, int index)
      : context{adapter, adapter.open()},
        queue(context),
        memory(context, queue, index),
        pinned(context, queue),
        builder(context) {}

  Endpoint endpoint(Address address) const { return {memory.locate(address), address}; }

  /// Each download has a buffer to itself, so that it holds no lock while it waits.
  auto borrow_download_buffer() {
    const std::scoped_lock lock(mutex);
    if (spare_downloads.empty()) {
      spare_downloads.push_back(
          &downloads.emplace_back(context, kDownloadBytes, BufferUse::Transfers));
    }
    const auto give_back = [this](const Buffer* buffer) {
      const std::scoped_lock lock(mutex);
      spare_downloads.push_back(buffer);
    };
    std::unique_ptr<const Buffer, decltype(give_back)> buffer(spare_downloads.back(), give_back);
    spare_downloads.pop_back();
    return buffer;
  }

  Context context;
  Queue queue;
  DeviceMemory memory;
  PinnedMemory pinned;
  KernelBuilder builder;
  // Where the last deferred copies of pinned memory end.
  std::atomic<Position> last_upload = 0;
  std::atomic<Position> last_download = 0;

  std::mutex mutex;  // guards all below
  std::deque<Timer> timers;
  std::vector<Timer*> spare_timers;
  std::deque<Buffer> downloads;
  std::vector<const Buffer*> spare_downloads;
};

Device::Device(const Adapter& adapter, int index)
    : capabilities_(adapter.capabilities()), parts_(std::make_unique<Parts>(adapter, index)) {}

Device::~Device() = default;

Address Device::allocate(uint64_t bytes) {
  // Only launches send a batch out, so a program that just allocates and frees would log for ever.
  constexpr size_t kMaxLoggedCommands = size_t{1} << 16;
  if (faults().is_watching() && faults().logged_commands() > kMaxLoggedCommands) [[unlikely]] {
    await_checks(Checks::All);
  }
  return allocator().allocate(bytes);
}

void Device::free(Address address) {
  if (faults().is_watching()) {
    faults().forget(address, address + allocator().size_of(address));
  }
  allocator().free(address);
}

BlockAllocator& Device::allocator() { return parts_->memory.allocator(); }

uint64_t Device::free_memory() const { return parts_->context.adapter.free_memory(); }

uint64_t Device::kernel_address(Address address) const {
  return parts_->memory.locate(address).device_address();
}

std::byte* Device::host_address(Address address) const {
  return parts_->memory.locate(address).mapping();
}

void* Device::allocate_pinned(uint64_t bytes) { return parts_->pinned.allocate(bytes); }

void Device::free_pinned(void* pointer) { parts_->pinned.free(pointer); }

bool Device::is_pinned(const void* pointer) const {
  return parts_->pinned.locate(pointer).has_value();
}

BlockAllocator& Device::pinned_allocator() {
  parts_->pinned.reclaim();
  return parts_->pinned.allocator();
}

void Device::await_pinned(Use use) {
  flush_and_wait(parts_->last_download);
  if (use != Use::Read) {
    flush_and_wait(parts_->last_upload);
  }
}

const Kernel& Device::compile(Program program) { return parts_->builder.start(std::move(program)); }

void Device::finish_compiling() { parts_->builder.wait_until_idle(); }

void Device::dispatch(const Dispatch& work) {
  std::vector<Batch::Fill> fills;
  if (work.check != nullptr && work.check->compiling != nullptr) [[unlikely]] {
    constexpr uint64_t kWord = 4;  // Vulkan fills whole words
    for (const Access& access : work.accesses) {
      const Address begin = (access.begin + kWord - 1) / kWord * kWord;
      const Address end = access.end / kWord * kWord;
      if (access.writes() && begin < end) {
        const Location location = parts_->memory.locate(begin);
        fills.push_back({location.buffer->handle(), location.offset, end - begin});
      }
    }
  }
  parts_->queue.dispatch(work, fills);
}

void Device::upload(const void* source, Address target, uint64_t bytes, bool deferred) {
  const std::optional<Location> pinned = parts_->pinned.locate(source);
  if (pinned && deferred && bytes > 0) {
    parts_->queue.copy(host_endpoint(*pinned), parts_->endpoint(target), bytes);
    advance(parts_->last_upload, end());
    return;
  }
  if (pinned) {
    await_pinned(Use::Read);
  }
  // Queued work may still use the target for its last owner. A small upload is not worth a wait.
  if (capabilities_.maps_tensors && (bytes > Queue::kMaxStagedBytes || reached(end()))) {
    wait(flush());
    std::memmove(host_address(target), source, bytes);
    faults().forget(target, target + bytes);
    return;
  }
  for (uint64_t done = 0; done < bytes; done += Queue::kMaxStagedBytes) {
    const std::span piece(static_cast<const std::byte*>(source) + done,
                          std::min(bytes - done, Queue::kMaxStagedBytes));
    parts_->queue.stage(piece, parts_->endpoint(target + done));
  }
}

void Device::download(Address source, void* target, uint64_t bytes, bool deferred) {
  const std::optional<Location> pinned = parts_->pinned.locate(target);
  if (capabilities_.maps_tensors && !(pinned && deferred)) {
    wait(flush());
    std::memcpy(target, host_address(source), bytes);
    return;
  }
  if (pinned && bytes > 0) {
    parts_->queue.copy(parts_->endpoint(source), host_endpoint(*pinned), bytes);
    const Position end = flush();
    if (deferred) {
      advance(parts_->last_download, end);
    } else {
      wait(end);
    }
    return;
  }
  const auto buffer = parts_->borrow_download_buffer();
  const Location staging{buffer.get(), 0};
  for (uint64_t done = 0; done < bytes; done += kDownloadBytes) {
    const uint64_t piece = std::min(bytes - done, kDownloadBytes);
    parts_->queue.copy(parts_->endpoint(source + done), host_endpoint(staging), piece);
    wait(flush());
    std::memcpy(static_cast<std::byte*>(target) + done, staging.mapping(), piece);
  }
}

void Device::copy(Address source, Address target, uint64_t bytes) {
  parts_->queue.copy(parts_->endpoint(source), parts_->endpoint(target), bytes);
}

Position Device::flush() { return parts_->queue.flush(); }

Position Device::end() { return parts_->queue.end(); }

bool Device::reached(Position position) { return parts_->queue.reached(position); }

void Device::wait(Position position) { parts_->queue.wait(position, wait_hook); }

void Device::flush_and_wait(Position position) {
  if (!reached(position)) {
    parts_->queue.flush_for(position);
  }
  wait(position);
}

void Device::set_wait_hook(WaitHook hook) { wait_hook = hook; }

Timer* Device::acquire_timer() {
  if (capabilities_.nanoseconds_per_tick == 0) {
    throw Error(capabilities_.name + " has no clock that events could read");
  }
  const std::scoped_lock lock(parts_->mutex);
  if (parts_->spare_timers.empty()) {
    const vk::QueryPool pool = parts_->context.device.createQueryPool(
        {.queryType = vk::QueryType::eTimestamp, .queryCount = kTimersPerPool});
    for (uint32_t query = 0; query < kTimersPerPool; ++query) {
      parts_->spare_timers.push_back(&parts_->timers.emplace_back(Timer{pool, query}));
    }
  }
  Timer* timer = parts_->spare_timers.back();
  parts_->spare_timers.pop_back();
  return timer;
}

void Device::release_timer(Timer* timer) {
  const std::scoped_lock lock(parts_->mutex);
  parts_->spare_timers.push_back(timer);
}

void Device::stamp(Timer* timer) { parts_->queue.write_timestamp(timer->pool, timer->query); }

double Device::milliseconds_between(const Timer* start, const Timer* end) const {
  const auto ticks = [this](const Timer* timer) {
    const auto flags = vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait;
    return parts_->context.device
        .getQueryPoolResult<uint64_t>(timer->pool, timer->query, 1, sizeof(uint64_t), flags)
        .value;
  };
  // A short counter wraps, so the difference is a signed number of as many bits.
  const Adapter& adapter = parts_->context.adapter;
  const uint32_t unused_bits =
      64 - adapter.physical().getQueueFamilyProperties()[adapter.queue_family()].timestampValidBits;
  const int64_t passed =
      static_cast<int64_t>((ticks(end) - ticks(start)) << unused_bits) >> unused_bits;
  return static_cast<double>(passed) * capabilities_.nanoseconds_per_tick / 1e6;
}

FaultTracker& Device::faults() { return parts_->queue.faults(); }

void Device::submit_checks() { parts_->queue.submit_checks(); }

void Device::await_checks(Checks which) {
  if (faults().is_watching()) {
    flush_and_wait(faults().last_check(which));
    // If one of those has failed, its repeats count too.
    flush_and_wait(faults().last_check(which));
  }
}

}  // namespace torch_vk::gpu
