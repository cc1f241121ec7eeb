#include "gpu/queue.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace torch_vk::gpu {
namespace {

// Cost is counted in bytes of memory traffic; this many operations take as long as one byte.
constexpr uint64_t kOperationsPerByte = 64;
// A batch this large goes out if the GPU is about to run dry...
constexpr uint32_t kEarlyCommands = 16;
constexpr uint64_t kEarlyCost = uint64_t{32} << 20;
// ...though at most this often. Each batch interrupts some core when it ends, and a program that
// runs on that core would otherwise lose half its time...
constexpr std::chrono::microseconds kEarlyInterval{500};
// ...and one this large in any case.
constexpr uint32_t kMaxCommands = 256;
constexpr uint64_t kMaxCost = uint64_t{1} << 30;

constexpr uint64_t kArgumentRingBytes = uint64_t{1} << 20;
constexpr uint64_t kRingAlignment = 64;

// Checks are resolved whenever a batch opens. This leaves room to spare.
constexpr size_t kReports = 2 * Submitter::kMaxBatchesInFlight * kMaxCommands;

std::span<Report> zeroed_reports(const Buffer& buffer) {
  std::memset(buffer.mapping(), 0, buffer.size());
  return {reinterpret_cast<Report*>(buffer.mapping()), kReports};
}

}  // namespace

Queue::Queue(const Context& context, double time_limit)
    : context_(context),
      time_limit_(time_limit),
      timeline_(context),
      reports_(context, kReports * sizeof(Report), BufferUse::Reports),
      faults_(zeroed_reports(reports_)),
      arguments_{Buffer(context, kArgumentRingBytes, BufferUse::Arguments)},
      uploads_{Buffer(context, Ring::kSegments * kMaxStagedBytes, BufferUse::Transfers)},
      submitter_(context, timeline_) {}

void Queue::dispatch(const Dispatch& work, std::span<const Batch::Fill> fills, const Lap* lap) {
  const std::scoped_lock lock(mutex_);
  // A watchdog times a whole submission.
  const double seconds = work.guessed_seconds * work.kernel.pace.slowdown;
  if (seconds_ > 0 && seconds_ + seconds > time_limit_) [[unlikely]] {
    submit_later();
  }
  std::span<const std::byte> pushed = work.arguments;
  std::optional<Location> spill;
  uint64_t spill_address = 0;
  if (pushed.size() > context_.adapter.capabilities().push_constant_bytes) {
    spill = put(arguments_, work.arguments);
    spill_address = spill->device_address();
    pushed = std::as_bytes(std::span(&spill_address, 1));
  }
  Batch& batch = begin_command(work.accesses, lap);
  batch.arguments.insert(batch.arguments.end(), pushed.begin(), pushed.end());
  batch.fills.insert(batch.fills.end(), fills.begin(), fills.end());
  batch.commands.emplace_back(Batch::Run{&work.kernel, work.workgroups,
                                         static_cast<uint32_t>(pushed.size()),
                                         static_cast<uint32_t>(fills.size())});

  if (work.check != nullptr) {
    const Position position = submitter_.closed() + 1;
    const size_t report = faults_.follow(work.accesses, *work.check, position);
    if (work.check->of_values) {
      const uint64_t address = reports_.device_address() + report * sizeof(Report);
      std::byte* end = spill ? spill->mapping() + work.arguments.size()
                             : batch.arguments.data() + batch.arguments.size();
      std::memcpy(end - sizeof address, &address, sizeof address);
    }
    if (work.check->compiling != nullptr) {
      last_compiling_ = position;
    }
  } else {
    faults_.follow(work.accesses);
  }

  uint64_t cost = work.operations / kOperationsPerByte;
  for (const Access& access : work.accesses) {
    cost += access.end - access.begin;
  }
  seconds_ += seconds;
  end_command(cost, lap);
}

void Queue::copy(const Endpoint& source, const Endpoint& target, uint64_t bytes, const Lap* lap) {
  const std::array accesses{Access{source.address, source.address + bytes, Use::Read},
                            Access{target.address, target.address + bytes, Use::Overwrite}};
  const std::scoped_lock lock(mutex_);
  record_copy(source.location, target.location, bytes, accesses, lap);
}

void Queue::stage(std::span<const std::byte> source, const Endpoint& target, const Lap* lap) {
  const std::array accesses{Access{target.address, target.address + source.size(), Use::Overwrite}};
  const std::scoped_lock lock(mutex_);
  record_copy(put(uploads_, source), target.location, source.size(), accesses, lap);
}

void Queue::record_copy(const Location& source, const Location& target, uint64_t bytes,
                        std::span<const Access> accesses, const Lap* lap) {
  constexpr uint64_t kBusSlowdown = 16;
  begin_command(accesses, lap)
      .commands.emplace_back(Batch::Copy{
          source.buffer->handle(), target.buffer->handle(), {source.offset, target.offset, bytes}});
  faults_.follow(accesses);
  end_command(bytes * kBusSlowdown, lap);
}

void Queue::write_timestamp(const Timer& timer) {
  const std::scoped_lock lock(mutex_);
  begin_command({}, nullptr).commands.emplace_back(Batch::Stamp{timer.pool, timer.query});
}

Location Queue::put(Ring& ring, std::span<const std::byte> bytes) {
  const uint64_t segment_bytes = ring.buffer.size() / Ring::kSegments;
  if (ring.used + bytes.size() > segment_bytes) {
    const size_t next = (ring.segment + 1) % Ring::kSegments;
    if (ring.last_use[next] > submitter_.closed()) {
      submit();
    }
    wait(ring.last_use[next]);
    ring.segment = next;
    ring.used = 0;
  }
  const Location location{&ring.buffer, ring.segment * segment_bytes + ring.used};
  std::memcpy(location.mapping(), bytes.data(), bytes.size());
  ring.used += (bytes.size() + kRingAlignment - 1) / kRingAlignment * kRingAlignment;
  ring.last_use[ring.segment] = submitter_.closed() + 1;
  return location;
}

Batch& Queue::begin_command(std::span<const Access> accesses, const Lap* lap) {
  timeline_.check_alive();
  if (batch_ == nullptr) {
    batch_ = &submitter_.open();
    faults_.resolve(timeline_.completed());
  }
  if (hazards_.admit(accesses) || lap != nullptr) {
    batch_->commands.emplace_back(Batch::Barrier{});
  }
  if (lap != nullptr) [[unlikely]] {
    batch_->commands.emplace_back(Batch::Stamp{lap->start->pool, lap->start->query});
  }
  return *batch_;
}

void Queue::end_command(uint64_t cost, const Lap* lap) {
  if (lap != nullptr) [[unlikely]] {
    batch_->commands.emplace_back(Batch::Stamp{lap->end->pool, lap->end->query});
  }
  ++commands_;
  cost_ += cost;
  const bool full = commands_ >= kMaxCommands || cost_ >= kMaxCost;
  const bool worthwhile = commands_ % kEarlyCommands == 0 || cost_ >= kEarlyCost;
  const Position closed = submitter_.closed();
  if (full || (worthwhile && may_submit_early() && (closed == 0 || reached(closed - 1)))) {
    submit_later();
  }
}

/// Soon after a flush the GPU is idle and the next wait may be near, so the interval starts short.
bool Queue::may_submit_early() {
  const auto now = std::chrono::steady_clock::now();
  resumed_ = resumed_.value_or(now);
  return now - last_submission_ >=
         std::min<std::chrono::steady_clock::duration>(kEarlyInterval, (now - *resumed_) / 4);
}

void Queue::close_batch() {
  timeline_.check_alive();
  if (std::exchange(batch_, nullptr) != nullptr) {
    commands_ = 0;
    cost_ = 0;
    seconds_ = 0;
    hazards_.clear();
    submitter_.close();
    last_submission_ = std::chrono::steady_clock::now();
  }
}

void Queue::submit() {
  close_batch();
  resumed_.reset();
  // A thread that holds the queue's lock must not wait for a compiler.
  if (submitter_.sent() < last_compiling_) {
    submitter_.send_later();
  } else {
    submitter_.send();
  }
}

void Queue::submit_later() {
  close_batch();
  submitter_.send_later();
}

Position Queue::flush() {
  const std::scoped_lock lock(mutex_);
  submit();
  return submitter_.closed();
}

void Queue::flush_for(Position position) {
  const std::scoped_lock lock(mutex_);
  if (position > submitter_.closed()) {
    submit();
  } else {
    submit_later();
  }
}

void Queue::submit_checks() {
  const std::scoped_lock lock(mutex_);
  if (faults_.last_check(Checks::OfNewValues) > submitter_.closed()) {
    submit_later();
  }
}

Position Queue::end() {
  const std::scoped_lock lock(mutex_);
  return submitter_.closed() + (batch_ != nullptr ? 1 : 0);
}

void Queue::wait(Position position, WaitHook hook) {
  timeline_.wait(position, hook);
  faults_.resolve(timeline_.completed());
}

void Queue::while_idle(const std::function<void()>& action) {
  const std::scoped_lock lock(mutex_);
  close_batch();
  submitter_.send();
  submitter_.wait_until_idle();
  action();
}

}  // namespace torch_vk::gpu
