#include "generated/scan.h"

#include <ATen/native/ReduceOps.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "backend/dtypes.h"
#include "backend/launch.h"

namespace torch_vk::ops {
namespace {

constexpr int64_t kChunk = 64;
/// No kind's total is larger.
constexpr int64_t kTotalWords = 4;

/// Scans the middle of three dimensions, with no workgroup waiting for another. `kind` is one of
/// the SCAN_ names of combiners.glsl, and `positions` has the layout of `target` if it is defined.
///
/// The totals of the chunks make up a first level, the totals of its chunks a second, and so on.
/// An element's result is ... + (before[1] + (before[0] + its chunk so far)), where each `before`
/// sums what precedes it within a chunk of that level. At a chunk's end the innermost sum is the
/// very number that the next chunk starts from. So, as in a serial loop, rounding never moves the
/// sum against the sign of an element, and a zero does not move it at all.
void scan(Literal kind, const View& source, const View& target, const View& positions) {
  const int64_t length = source.sizes[1];
  const auto start = [&](int64_t count) {
    Launch launch("scan/scan.comp", target.dtype);
    launch.define(kind, 1).define("CHUNK", kChunk).index("count", count).index("zero", 0);
    return launch;
  };
  const auto chunks = [&](int64_t count) { return target.narrow(1, 0, ceil_div(count, kChunk)); };

  // The levels lie side by side, and the total of the last one follows them.
  at::DimVector starts{0};
  for (int64_t count = length; count > kChunk;) {
    count = ceil_div(count, kChunk);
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

/// `indices` is contiguous or undefined.
void scan_along(Literal kind, const at::Tensor& self, int64_t dim, const at::Tensor& values,
                const View& indices = {}) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  const at::Tensor source = self.contiguous();
  const DenseOutput target(values);
  scan(kind, View(source).around(dim, dim), View(target.tensor()).around(dim, dim), indices);
  target.write_back();
}

void accumulate(Literal kind, const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  TORCH_CHECK_NOT_IMPLEMENTED(result.scalar_type() != at::kBool,
                              "scans are not implemented for Bool");
  scan_along(kind, self, dim, result);
}

void cumsum(const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  // The CPU sums float32 in float64, which does not overflow.
  const bool wide = c10::toRealValueType(result.scalar_type()) == at::kFloat;
  accumulate(wide ? Literal("SCAN_WIDE_SUM") : Literal("SCAN_SUM"), result, self, dim);
}

void cumprod(const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  accumulate("SCAN_PRODUCT", result, self, dim);
}

void logcumsumexp(at::Tensor& result, const at::Tensor& self, int64_t dim) {
  check_dtype(result, self.scalar_type());
  at::native::resize_output(result, self.sizes());
  scan_along("SCAN_LOGSUMEXP", self, dim, result);
  if (!result.is_complex()) {  // exp and log are not monotonic in their last bit
    scan_along("SCAN_MAX", result, dim, result);
  }
}

void track_extreme(Literal kind, const at::Tensor& self, const at::Tensor& values,
                   const at::Tensor& indices, int64_t dim) {
  check_dtype(values, self.scalar_type());
  check_dtype(indices, at::kLong);
  check_shape("values", values, self.sizes());
  check_shape("indices", indices, self.sizes());
  const DenseOutput positions(indices);
  scan_along(kind, self, dim, values, positions.tensor());
  positions.write_back();
}

}  // namespace

void _cummax_helper(const at::Tensor& self, at::Tensor& values, at::Tensor& indices, int64_t dim) {
  track_extreme("SCAN_MAX", self, values, indices, dim);
}

void _cummin_helper(const at::Tensor& self, at::Tensor& values, at::Tensor& indices, int64_t dim) {
  track_extreme("SCAN_MIN", self, values, indices, dim);
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(cumsum_stub, torch_vk::ops::cumsum)
REGISTER_PRIVATEUSE1_DISPATCH(cumprod_stub, torch_vk::ops::cumprod)
REGISTER_PRIVATEUSE1_DISPATCH(logcumsumexp_stub, torch_vk::ops::logcumsumexp)
}  // namespace at::native
