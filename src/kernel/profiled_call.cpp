#include "kernel/profiled_call.h"

#include <mutex>
#include <utility>

#include "gpu/registry.h"

namespace torch_vk {
namespace {

struct CallLog {
  std::mutex mutex;
  std::vector<ProfiledCall::Record> calls;
  /// Labels are never reused, since another thread's call may straddle the end of a trace.
  gpu::Label next_label = gpu::kUntraced + 1;
};

CallLog& call_log() {
  static auto* const log = new CallLog;
  return *log;
}

}  // namespace

void ProfiledCall::start_trace() {
  for (int index = 0; index < gpu::kMaxDevices; ++index) {
    if (gpu::Device* device = gpu::opened_device(index)) {
      device->start_trace();
    }
  }
  const std::scoped_lock lock(call_log().mutex);
  call_log().calls.clear();
  tracing_ = true;
}

std::vector<ProfiledCall::Record> ProfiledCall::finish_trace() {
  std::unique_lock lock(call_log().mutex);
  tracing_ = false;
  std::vector<Record> calls = std::exchange(call_log().calls, {});
  const gpu::Label first_label = call_log().next_label - calls.size();
  lock.unlock();

  for (c10::DeviceIndex index = 0; index < gpu::kMaxDevices; ++index) {
    gpu::Device* device = gpu::opened_device(index);
    if (device == nullptr) {
      continue;
    }
    for (const gpu::Slice& slice : device->finish_trace()) {
      if (const uint64_t place = slice.label - first_label; place < calls.size()) {
        calls[place].device = index;
        calls[place].slices.push_back(slice);
      }
    }
  }
  return calls;
}

void ProfiledCall::begin(std::optional<at::StepCallbacks> observers, std::string name,
                         uint64_t bytes) {
  if (observers) {
    event_.emplace(std::move(*observers)).before(name);
  }
  const std::scoped_lock lock(call_log().mutex);
  if (tracing_) {
    const uint64_t thread = event_ ? at::RecordFunction::currentThreadId() : 0;
    call_log().calls.push_back({std::move(name), bytes, thread});
    label_ = call_log().next_label++;
  }
}

}  // namespace torch_vk
