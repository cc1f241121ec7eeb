#include "engines/scan/scan.h"

#include <array>

#include "backend/allocator.h"
#include "kernel/launch.h"

namespace torch_vk {
namespace {

/// No kind's total is larger.
constexpr int64_t kTotalWords = 4;

constexpr std::array<Literal, 6> kScanMacros = {"SCAN_SUM", "SCAN_WIDE_SUM", "SCAN_PRODUCT",
                                                "SCAN_MAX", "SCAN_MIN",      "SCAN_LOGSUMEXP"};

/// Scans the middle of three dimensions, with no workgroup waiting for another.
///
/// The totals of the chunks make up a first level, the totals of its chunks a second, and so on.
/// An element's result is ... + (before[1] + (before[0] + its chunk so far)), where each `before`
/// sums what precedes it within a chunk of that level. At a chunk's end the innermost sum is the
/// very number that the next chunk starts from. So, as in a serial loop, rounding never moves the
/// sum against the sign of an element, and a zero does not move it at all.
void scan(Scan kind, const View& source, const View& target, const View& positions) {
  const int64_t chunk = tuning().scan_chunk;
  const int64_t length = source.sizes[1];
  const auto start = [&](int64_t count) {
    Launch launch("engines/scan/scan.comp", target.dtype);
    launch.define(kScanMacros.at(static_cast<size_t>(kind)), 1)
        .define("CHUNK", chunk)
        .index("count", count)
        .index("zero", 0);
    return launch;
  };
  const auto chunks = [&](int64_t count) { return target.narrow(1, 0, ceil_div(count, chunk)); };

  // The levels lie side by side, and the total of the last one follows them.
  at::DimVector starts{0};
  for (int64_t count = length; count > chunk;) {
    count = ceil_div(count, chunk);
    starts.push_back(starts.back() + count);
  }
  const int64_t levels = std::ssize(starts) - 1;
  at::Tensor totals;
  if (levels > 0) {
    totals = allocate_tensor({source.sizes[0], starts.back() + 1, source.sizes[2], kTotalWords},
                             at::kLong);
    start(length)
        .input("source", source, Describe::Strides)
        .output("totals", totals, Describe::Strides)
        .index("next_start", 0)
        .run_over(chunks(length));
  }
  for (int64_t level = 0; level < levels; ++level) {
    const int64_t count = starts[level + 1] - starts[level];
    start(count)
        .output("totals", totals, Describe::Strides)
        .index("start", starts[level])
        .index("next_start", starts[level + 1])
        .run_over(chunks(count));
  }
  start(length)
      .define("LEVELS", levels)
      .indices("starts", starts)
      .input("source", source, Describe::Strides)
      .input("totals", totals, Describe::Strides)
      .output("target", target, Describe::Strides)
      .output("positions", positions, Describe::Address)
      .run_over(chunks(length));
}

}  // namespace

void scan_along(Scan kind, const at::Tensor& self, int64_t dim, const at::Tensor& values,
                const View& indices) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  const at::Tensor source = self.contiguous();
  const DenseOutput target(values);
  scan(kind, View(source).around(dim, dim), View(target.tensor()).around(dim, dim), indices);
  target.write_back();
}

}  // namespace torch_vk
