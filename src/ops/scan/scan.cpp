#include "generated/scan.h"

#include <ATen/native/ReduceOps.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "backend/dtypes.h"
#include "backend/launch.h"

namespace torch_vk::ops {
namespace {

constexpr int64_t kChunk = 64;

/// Contiguous and of rank 3. Only extremes have positions, and inputs stand for their own.
struct Series {
  View values;
  View positions;
};

/// Scans the middle dimension. A thread takes a chunk, starting from the scanned totals of the
/// chunks before it, so that no workgroup ever waits for another.
/// `kind` is one of the SCAN_ names of scan.comp.
void scan(Literal kind, const Series& source, const Series& target) {
  const auto run = [&](const Series& carried, const Series& written, bool only_totals) {
    Launch("scan/scan.comp", target.values.dtype)
        .define(kind, 1)
        .define("CHUNK", kChunk)
        .define("ONLY_TOTALS", static_cast<int64_t>(only_totals))
        .input("source", source.values)
        .input("source_positions", source.positions, Describe::Address)
        .input("carried", carried.values, Describe::Strides)
        .input("carried_positions", carried.positions, Describe::Address)
        .output("target", written.values, Describe::Strides)
        .output("target_positions", written.positions, Describe::Address)
        .run_over(written.values.narrow(1, 0, ceil_div(source.values.sizes[1], kChunk)));
  };
  View::Extents sizes = source.values.sizes;
  sizes[1] = ceil_div(sizes[1], kChunk);
  if (sizes[1] <= 1) {
    run({}, target, /*only_totals=*/false);
    return;
  }
  const at::Tensor values = allocate_tensor(sizes, widened(target.values.dtype));
  const at::Tensor positions =
      target.positions.defined() ? allocate_tensor(sizes, at::kLong) : at::Tensor();
  const Series totals{values, positions};
  run({}, totals, /*only_totals=*/true);
  scan(kind, totals, totals);
  run(totals, target, /*only_totals=*/false);
}

/// `indices` is contiguous or undefined.
void scan_along(Literal kind, const at::Tensor& self, int64_t dim, const at::Tensor& values,
                const View& indices = {}) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  const at::Tensor source = self.contiguous();
  const DenseOutput target(values);
  scan(kind, {View(source).around(dim, dim), {}},
       {View(target.tensor()).around(dim, dim), indices});
  target.write_back();
}

void accumulate(Literal kind, const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  TORCH_CHECK_NOT_IMPLEMENTED(result.scalar_type() != at::kBool,
                              "scans are not implemented for Bool");
  scan_along(kind, self, dim, result);
}

void cumsum(const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  accumulate("SCAN_SUM", result, self, dim);
}

void cumprod(const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  accumulate("SCAN_PRODUCT", result, self, dim);
}

void logcumsumexp(at::Tensor& result, const at::Tensor& self, int64_t dim) {
  check_dtype(result, self.scalar_type());
  at::native::resize_output(result, self.sizes());
  scan_along("SCAN_LOGSUMEXP", self, dim, result);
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
