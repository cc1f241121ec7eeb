// PyTorch checks a tensor of quantiles only on the CPU.

#include <ATen/ops/_assert_async.h>
#include <ATen/ops/nanquantile_native.h>
#include <ATen/ops/quantile_native.h>

#include "generated/sort.h"

namespace torch_vk::ops {
namespace {

at::Tensor checked_quantiles(const at::Tensor& q) {
  at::_assert_async(q.ge(0).logical_and(q.le(1)).all(),
                    "quantile() q values must be in the range [0, 1]");
  return q;
}

}  // namespace

at::Tensor quantile(const at::Tensor& self, const at::Tensor& q, std::optional<int64_t> dim,
                    bool keepdim, std::string_view interpolation) {
  return at::native::quantile(self, checked_quantiles(q), dim, keepdim, interpolation);
}

at::Tensor& quantile_out(const at::Tensor& self, const at::Tensor& q, std::optional<int64_t> dim,
                         bool keepdim, std::string_view interpolation, at::Tensor& out) {
  return at::native::quantile_out(self, checked_quantiles(q), dim, keepdim, interpolation, out);
}

at::Tensor nanquantile(const at::Tensor& self, const at::Tensor& q, std::optional<int64_t> dim,
                       bool keepdim, std::string_view interpolation) {
  return at::native::nanquantile(self, checked_quantiles(q), dim, keepdim, interpolation);
}

at::Tensor& nanquantile_out(const at::Tensor& self, const at::Tensor& q, std::optional<int64_t> dim,
                            bool keepdim, std::string_view interpolation, at::Tensor& out) {
  return at::native::nanquantile_out(self, checked_quantiles(q), dim, keepdim, interpolation, out);
}

}  // namespace torch_vk::ops
