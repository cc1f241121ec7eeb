// What python/torch_vk/vk/_memory_history.py makes snapshots of. They use CUDA's words, in which
// our blocks are segments.

#include "backend/memory_history.h"

#include <c10/util/ApproximateClock.h>
#include <torch/csrc/profiler/combined_traceback.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "kernel/current_device.h"

namespace torch_vk {
namespace {

using Traceback = std::shared_ptr<torch::CapturedTraceback>;
using MemoryAction = gpu::MemoryObserver::Action;

constexpr uint8_t kProfilerListens = 1;
constexpr uint8_t kHistoryListens = 2;

/// Where stacks are kept. Each takes in those before it.
enum class StacksOf : uint8_t { Nothing, LiveAllocations, Allocations, Frees };

struct HistoryEntry {
  const char* action;
  /// For a failure, the device's free memory.
  uint64_t address;
  uint64_t bytes;
  int64_t microseconds;
  Traceback stack;
};

struct DeviceHistory {
  std::deque<HistoryEntry> entries;
  std::unordered_map<gpu::Address, Traceback> live_stacks;
};

struct History {
  std::atomic<StacksOf> stacks = StacksOf::Nothing;
  std::mutex mutex;  // guards all below
  size_t max_entries = 0;
  std::vector<std::string> skipped_actions;
  std::array<DeviceHistory, gpu::kMaxDevices> devices;
};

History& history() {
  static auto* const all = new History;  // tensors may outlive static objects
  return *all;
}

void set_listener(uint8_t listener, bool listens) {
  if (listens) {
    AllocatorCall::listeners |= listener;
  } else {
    AllocatorCall::listeners &= static_cast<uint8_t>(~listener);
  }
}

void drop_oldest_entries(DeviceHistory& device) {
  while (device.entries.size() > history().max_entries) {
    device.entries.pop_front();
  }
}

void add_to_history(c10::DeviceIndex index, const gpu::MemoryObserver::Event& event,
                    const Traceback& stack) {
  const std::scoped_lock lock(history().mutex);
  if ((AllocatorCall::listeners & kHistoryListens) == 0) {
    return;
  }
  DeviceHistory& device = history().devices[index];
  const auto add = [&](const char* action, uint64_t address) {
    if (std::ranges::count(history().skipped_actions, std::string_view(action)) == 0) {
      device.entries.push_back({action, address, event.requested_bytes, c10::getTime() / 1000,
                                history().stacks >= StacksOf::Allocations ? stack : nullptr});
    }
  };
  switch (event.action) {
    case MemoryAction::Allocate:
      device.live_stacks[event.address] = stack;
      add("alloc", event.address);
      break;
    case MemoryAction::Free:
      device.live_stacks.erase(event.address);
      add("free_requested", event.address);
      add("free_completed", event.address);
      break;
    case MemoryAction::AcquireBlock:
      add("segment_alloc", event.address);
      break;
    case MemoryAction::ReleaseBlock:
      add("segment_free", event.address);
      break;
    case MemoryAction::Fail:
      add("oom", gpu::device(index).free_memory());
      break;
  }
  drop_oldest_entries(device);
}

void add_to_profile(c10::DeviceIndex index, const gpu::MemoryObserver::Event& event,
                    const gpu::MemoryStatistics& after) {
  const auto bytes = static_cast<int64_t>(event.bytes);
  const int64_t allocated = after.allocated_bytes.current;
  const int64_t reserved = after.reserved_bytes.current;
  if (event.action == MemoryAction::Allocate || event.action == MemoryAction::Free) {
    c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(event.address),
                                     event.action == MemoryAction::Free ? -bytes : bytes, allocated,
                                     reserved, vk_device(index));
  } else if (event.action == MemoryAction::Fail) {
    c10::reportOutOfMemoryToProfiler(bytes, allocated, reserved, vk_device(index));
  }
}

void start_memory_history(int64_t max_entries, std::vector<std::string> skipped_actions) {
  const std::scoped_lock lock(history().mutex);
  history().max_entries = static_cast<size_t>(max_entries);
  history().skipped_actions = std::move(skipped_actions);
  std::ranges::for_each(history().devices, drop_oldest_entries);
  set_listener(kHistoryListens, true);
}

void stop_memory_history() {
  const std::scoped_lock lock(history().mutex);
  set_listener(kHistoryListens, false);
  history().devices = {};
}

void clear_memory_history() {
  const std::scoped_lock lock(history().mutex);
  for (DeviceHistory& device : history().devices) {
    device.entries.clear();
  }
}

/// Numbers the stacks of a snapshot, so that each is symbolized once.
class StackTable {
 public:
  /// A file, a line and a function.
  using Frame = std::tuple<std::string, int64_t, std::string>;

  /// -1 for none.
  int64_t number(const Traceback& stack) {
    return stack ? numbers_.try_emplace(stack, std::ssize(numbers_)).first->second : -1;
  }

  /// The frames, and each stack as indices of those. It takes Python's lock.
  std::pair<std::vector<Frame>, std::vector<std::vector<int64_t>>> symbolize() const {
    std::vector<torch::CapturedTraceback*> in_order(numbers_.size());
    for (const auto& [stack, number] : numbers_) {
      in_order[number] = stack.get();
    }
    const torch::SymbolizedTracebacks symbolized = torch::symbolize(in_order);
    std::pair<std::vector<Frame>, std::vector<std::vector<int64_t>>> result;
    for (const torch::unwind::Frame& frame : symbolized.all_frames) {
      result.first.emplace_back(frame.filename, frame.lineno, frame.funcname);
    }
    for (const std::vector<uint64_t>& stack : symbolized.tracebacks) {
      result.second.emplace_back(stack.begin(), stack.end());
    }
    return result;
  }

 private:
  std::unordered_map<Traceback, int64_t> numbers_;
};

/// The rows' columns are named in Python.
auto memory_snapshot(bool with_entries) {
  std::vector<std::tuple<int64_t, int64_t, bool, int64_t, int64_t, int64_t, bool, int64_t>> ranges;
  std::vector<std::tuple<int64_t, std::string, int64_t, int64_t, int64_t, int64_t>> entries;
  StackTable table;
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    gpu::Device* device = gpu::opened_device(index);
    if (device == nullptr) {
      continue;
    }
    const gpu::BlockAllocator::Ranges own_ranges = device->allocator().ranges();
    const std::scoped_lock lock(history().mutex);
    const DeviceHistory& own = history().devices[index];
    for (const auto& [address, range] : own_ranges) {
      const auto stack = own.live_stacks.find(address);
      ranges.emplace_back(index, range.block, range.small, address, range.bytes,
                          range.requested_bytes, range.in_use,
                          table.number(stack != own.live_stacks.end() ? stack->second : nullptr));
    }
    if (with_entries) {
      for (const HistoryEntry& entry : own.entries) {
        entries.emplace_back(index, entry.action, entry.address, entry.bytes, entry.microseconds,
                             table.number(entry.stack));
      }
    }
  }
  auto [frames, stacks] = table.symbolize();
  return std::tuple(std::move(ranges), std::move(entries), std::move(frames), std::move(stacks));
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("start_memory_history", &start_memory_history);
  library.def("stop_memory_history", &stop_memory_history);
  library.def("clear_memory_history", &clear_memory_history);
  library.def("keep_memory_stacks",
              [](int64_t level) { history().stacks = static_cast<StacksOf>(level); });
  library.def("memory_snapshot", &memory_snapshot);
}

}  // namespace

void report_memory_to_profiler(bool reports) { set_listener(kProfilerListens, reports); }

void AllocatorCall::begin(Kind kind) {
  observer_ = this;
  const StacksOf least = kind == Kind::Free ? StacksOf::Frees : StacksOf::LiveAllocations;
  if ((listeners & kHistoryListens) != 0 && history().stacks >= least) {
    stack_ = torch::CapturedTraceback::gather(/*python=*/true, /*script=*/true, /*cpp=*/false);
  }
}

void AllocatorCall::observe(const Event& event, const gpu::MemoryStatistics& after) {
  add_to_history(device_, event, stack_);
  if ((listeners & kProfilerListens) != 0) {
    add_to_profile(device_, event, after);
  }
}

}  // namespace torch_vk
