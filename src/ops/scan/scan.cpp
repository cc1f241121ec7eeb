#include "generated/scan.h"

#include <ATen/native/ReduceOps.h>

#include "backend/argument_checks.h"
#include "engines/scan/scan.h"

namespace torch_vk::ops {
namespace {

void accumulate(Scan kind, const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  TORCH_CHECK_NOT_IMPLEMENTED(result.scalar_type() != at::kBool,
                              "scans are not implemented for Bool");
  scan_along(kind, self, dim, result);
}

void cumsum(const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  // The CPU sums float32 in float64, which does not overflow.
  const bool wide = c10::toRealValueType(result.scalar_type()) == at::kFloat;
  accumulate(wide ? Scan::WideSum : Scan::Sum, result, self, dim);
}

void cumprod(const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  accumulate(Scan::Product, result, self, dim);
}

void logcumsumexp(at::Tensor& result, const at::Tensor& self, int64_t dim) {
  check_dtype(result, self.scalar_type());
  at::native::resize_output(result, self.sizes());
  scan_along(Scan::LogSumExp, self, dim, result);
  if (!result.is_complex()) {  // exp and log are not monotonic in their last bit
    scan_along(Scan::Max, result, dim, result);
  }
}

void track_extreme(Scan kind, const at::Tensor& self, const at::Tensor& values,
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
  track_extreme(Scan::Max, self, values, indices, dim);
}

void _cummin_helper(const at::Tensor& self, at::Tensor& values, at::Tensor& indices, int64_t dim) {
  track_extreme(Scan::Min, self, values, indices, dim);
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(cumsum_stub, torch_vk::ops::cumsum)
REGISTER_PRIVATEUSE1_DISPATCH(cumprod_stub, torch_vk::ops::cumprod)
REGISTER_PRIVATEUSE1_DISPATCH(logcumsumexp_stub, torch_vk::ops::logcumsumexp)
}  // namespace at::native
