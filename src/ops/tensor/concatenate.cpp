// cat, and with it stack. Dense parts share launches, since there are often many small ones.

#include <array>

#include "generated/tensor.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

constexpr size_t kPartsPerLaunch = 32;
constexpr int64_t kWidestWord = 16;

/// A part as bytes: a run of them goes to the same place in each line of the result.
struct Part {
  View view;
  int64_t start;
  int64_t run;
};

void copy_parts(c10::ArrayRef<Part> parts, const at::Tensor& out, int64_t lines) {
  const View target = out;
  const int64_t pitch = static_cast<int64_t>(out.nbytes()) / lines;
  int64_t offsets = static_cast<int64_t>(target.address) | pitch;
  for (const Part& part : parts) {
    offsets |= static_cast<int64_t>(part.view.address) | part.start | part.run;
  }
  const int64_t word = offsets % kWidestWord == 0 ? kWidestWord : out.element_size();

  Launch launch("ops/tensor/concatenate.comp", at::kInt);
  std::array<int64_t, kPartsPerLaunch> sources{};
  std::array<int64_t, kPartsPerLaunch> starts{};
  std::array<int64_t, kPartsPerLaunch> runs{};
  std::array<int64_t, kPartsPerLaunch + 1> first_workgroups{};
  for (size_t i = 0; i < kPartsPerLaunch; ++i) {
    if (i < parts.size()) {
      sources[i] = launch.reach(parts[i].view, gpu::Use::Read);
      starts[i] = parts[i].start / word;
      runs[i] = parts[i].run / word;
    }
    first_workgroups[i + 1] =
        first_workgroups[i] + ceil_div(lines * runs[i], tuning().cat_words_per_workgroup);
  }
  launch.words("target", launch.reach(target, gpu::Use::Update))
      .words("sources", sources)
      .indices("starts", starts)
      .indices("runs", runs)
      .indices("first_workgroups", first_workgroups)
      .index("lines", lines)
      .index("pitch", pitch / word)
      .define("PARTS", kPartsPerLaunch)
      .define("WORD_BYTES", word)
      .define("WORDS_PER_WORKGROUP", tuning().cat_words_per_workgroup)
      .run_workgroups(first_workgroups.back());
}

}  // namespace

void cat_out(const at::ITensorListRef& tensors, int64_t dim, const at::Tensor& out) {
  if (out.numel() == 0) {
    return;
  }
  dim = c10::maybe_wrap_dim(dim, out.dim());
  const at::MemoryFormat format = out.suggest_memory_format();
  const auto is_plain = [&](const at::Tensor& tensor) {
    return tensor.is_contiguous(format) && tensor.dtype() == out.dtype() && !tensor.is_conj() &&
           !tensor.is_neg();
  };
  // A dimension of size 1 may have any stride, but then there is only one part.
  const bool may_share = is_plain(out) && out.size(dim) > 1;
  const int64_t step = out.stride(dim) * out.element_size();

  c10::SmallVector<Part, kPartsPerLaunch> waiting;
  const auto copy_waiting = [&] {
    copy_parts(waiting, out, out.numel() / (out.size(dim) * out.stride(dim)));
    waiting.clear();
  };
  int64_t start = 0;
  for (const at::Tensor& part : tensors) {
    if (part.numel() == 0) {
      continue;
    }
    if (may_share && is_plain(part)) {
      waiting.push_back({part, start * step, part.size(dim) * step});
    } else {
      ops::_copy_from(part, out.narrow(dim, start, part.size(dim)), /*non_blocking=*/false);
    }
    if (waiting.size() == kPartsPerLaunch) {
      copy_waiting();
    }
    start += part.size(dim);
  }
  if (!waiting.empty()) {
    copy_waiting();
  }
}

}  // namespace torch_vk::ops
