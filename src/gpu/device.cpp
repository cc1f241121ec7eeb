#include "gpu/device.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <vector>

#include "gpu/error.h"
#include "gpu/kernel_builder.h"
#include "gpu/memory.h"
#include "gpu/pacer.h"
#include "gpu/queue.h"
#include "gpu/timers.h"
#include "gpu/tracer.h"

namespace torch_vk::gpu {
namespace {

constexpr uint64_t kDownloadBytes = uint64_t{16} << 20;

std::atomic<WaitHook> wait_hook = nullptr;

Endpoint host_endpoint(const Location& location) {
  return {location, reinterpret_cast<uint64_t>(location.mapping())};
}

}  // namespace

struct Device::Parts {
  Parts(const Adapter& adapter, int index)
      : context{adapter, adapter.open()},
        queue(context, submission_seconds()),
        memory(context, queue, index),
        pinned(context, queue),
        builder(context),
        timers(context),
        tracer(queue, timers),
        pacer(queue, timers, adapter.capabilities()) {}

  Endpoint endpoint(Address address) const { return {memory.locate(address), address}; }

  void copy(const Endpoint& source, const Endpoint& target, uint64_t bytes, Label label) {
    tracer.time_command(label, [&](const Lap* lap) { queue.copy(source, target, bytes, lap); });
  }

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
  Timers timers;
  Tracer tracer;
  Pacer pacer;
  // Where the last deferred copies of pinned memory end.
  std::atomic<Position> last_upload = 0;
  std::atomic<Position> last_download = 0;

  std::mutex mutex;  // guards all below
  std::deque<Buffer> downloads;
  std::vector<const Buffer*> spare_downloads;
};

Device::Device(const Adapter& adapter, int index)
    : capabilities_(adapter.capabilities()), parts_(std::make_unique<Parts>(adapter, index)) {}

Device::~Device() = default;

Address Device::allocate(uint64_t bytes, MemoryObserver* observer) {
  // Only launches send a batch out, so a program that just allocates and frees would log for ever.
  constexpr size_t kMaxLoggedCommands = size_t{1} << 16;
  if (faults().is_watching() && faults().logged_commands() > kMaxLoggedCommands) [[unlikely]] {
    await_checks(Checks::All);
  }
  return allocator().allocate(bytes, observer);
}

void Device::free(Address address, MemoryObserver* observer) {
  if (faults().is_watching()) {
    faults().forget(address, address + allocator().size_of(address));
  }
  allocator().free(address, observer);
}

BlockAllocator& Device::allocator() { return parts_->memory.allocator(); }

uint64_t Device::free_memory() const { return parts_->memory.free_bytes(); }

void Device::set_memory_fraction(double fraction) { parts_->memory.set_fraction(fraction); }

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

void Device::dispatch(const Dispatch& work) {
  if (work.workgroups == 0) {
    return;
  }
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
  parts_->tracer.time_command(work.label, [&](const Lap* lap) {
    lap != nullptr ? parts_->queue.dispatch(work, fills, lap) : parts_->pacer.dispatch(work, fills);
  });
}

double Device::time_limit() { return submission_seconds(); }

void Device::await_paces() {
  wait(flush());
  parts_->pacer.collect();
}

void Device::upload(const void* source, Address target, uint64_t bytes, bool deferred,
                    Label label) {
  const std::optional<Location> pinned = parts_->pinned.locate(source);
  if (pinned && deferred && bytes > 0) {
    parts_->copy(host_endpoint(*pinned), parts_->endpoint(target), bytes, label);
    advance(parts_->last_upload, end());
    return;
  }
  if (pinned) {
    await_pinned(Use::Read);
  }
  // Queued work may still use the target for its last owner. A small upload is not worth a wait.
  if (capabilities_.maps_tensors && (bytes > Queue::kMaxStagedBytes || reached(end()))) {
    wait(flush());
    parts_->tracer.time_host(label, [&] { std::memmove(host_address(target), source, bytes); });
    faults().forget(target, target + bytes);
    return;
  }
  for (uint64_t done = 0; done < bytes; done += Queue::kMaxStagedBytes) {
    const std::span piece(static_cast<const std::byte*>(source) + done,
                          std::min(bytes - done, Queue::kMaxStagedBytes));
    const Endpoint place = parts_->endpoint(target + done);
    parts_->tracer.time_command(label,
                                [&](const Lap* lap) { parts_->queue.stage(piece, place, lap); });
  }
}

void Device::download(Address source, void* target, uint64_t bytes, bool deferred, Label label) {
  const std::optional<Location> pinned = parts_->pinned.locate(target);
  if (capabilities_.maps_tensors && !(pinned && deferred)) {
    wait(flush());
    parts_->tracer.time_host(label, [&] { std::memcpy(target, host_address(source), bytes); });
    return;
  }
  if (pinned && bytes > 0) {
    parts_->copy(parts_->endpoint(source), host_endpoint(*pinned), bytes, label);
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
    parts_->copy(parts_->endpoint(source + done), host_endpoint(staging), piece, label);
    wait(flush());
    std::memcpy(static_cast<std::byte*>(target) + done, staging.mapping(), piece);
  }
}

void Device::copy(Address source, Address target, uint64_t bytes, Label label) {
  parts_->copy(parts_->endpoint(source), parts_->endpoint(target), bytes, label);
}

Position Device::flush() { return parts_->queue.flush(); }

Position Device::end() { return parts_->queue.end(); }

void Device::drain() {
  parts_->builder.wait_until_idle();  // also a kernel whose launch an exception has prevented
  wait(flush());
  // A batch can finish before the call that submitted it returns.
  parts_->queue.while_idle([] {});
}

bool Device::reached(Position position) { return parts_->queue.reached(position); }

void Device::wait(Position position) { parts_->queue.wait(position, wait_hook); }

void Device::flush_and_wait(Position position) {
  if (!reached(position)) {
    parts_->queue.flush_for(position);
  }
  wait(position);
}

void Device::set_wait_hook(WaitHook hook) { wait_hook = hook; }

Timer* Device::acquire_timer() { return parts_->timers.acquire(); }

void Device::release_timer(Timer* timer) { parts_->timers.release(timer); }

void Device::stamp(Timer* timer) { parts_->queue.write_timestamp(*timer); }

double Device::milliseconds_between(const Timer* start, const Timer* end) const {
  const Timers& timers = parts_->timers;
  return timers.nanoseconds_between(timers.ticks(*start), timers.ticks(*end)) / 1e6;
}

void Device::start_trace() {
  wait(flush());
  parts_->tracer.start();
}

std::vector<Slice> Device::finish_trace() {
  wait(flush());
  return parts_->tracer.finish();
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
