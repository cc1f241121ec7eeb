// What python/torch_vk/_profiler.py adds to PyTorch's profile.

#include <torch/library.h>

#include "backend/memory_history.h"
#include "kernel/profiled_call.h"

namespace torch_vk {
namespace {

/// A start and a duration.
using SliceRow = std::tuple<int64_t, int64_t>;
/// The members of ProfiledCall::Record.
using CallRow = std::tuple<std::string, int64_t, int64_t, int64_t, std::vector<SliceRow>>;

void start_trace(bool with_memory) {
  ProfiledCall::start_trace();
  report_memory_to_profiler(with_memory);
}

std::vector<CallRow> finish_trace() {
  report_memory_to_profiler(false);
  std::vector<CallRow> rows;
  for (ProfiledCall::Record& call : ProfiledCall::finish_trace()) {
    std::vector<SliceRow> slices;
    slices.reserve(call.slices.size());
    for (const gpu::Slice& slice : call.slices) {
      slices.emplace_back(slice.start, slice.duration);
    }
    rows.emplace_back(std::move(call.name), call.bytes, call.thread, call.device,
                      std::move(slices));
  }
  return rows;
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("start_trace", &start_trace);
  library.def("finish_trace", &finish_trace);
}

}  // namespace
}  // namespace torch_vk
