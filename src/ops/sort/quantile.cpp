// PyTorch checks a tensor of quantiles only on the CPU.

#include <ATen/ops/_assert_async.h>
#include <ATen/ops/nanquantile_native.h>
#include <ATen/ops/quantile_native.h>
#include <torch/library.h>

namespace torch_vk::ops {
namespace {

using OptionalDim = std::optional<int64_t>;
using Quantile = at::Tensor(const at::Tensor&, const at::Tensor&, OptionalDim, bool,
                            std::string_view);
using QuantileOut = at::Tensor&(const at::Tensor&, const at::Tensor&, OptionalDim, bool,
                                std::string_view, at::Tensor&);

void check_quantiles(const at::Tensor& q) {
  at::_assert_async(q.ge(0).logical_and(q.le(1)).all(),
                    "quantile() q values must be in the range [0, 1]");
}

template <Quantile* compute>
at::Tensor checked_quantile(const at::Tensor& self, const at::Tensor& q, OptionalDim dim,
                            bool keepdim, std::string_view interpolation) {
  check_quantiles(q);
  return compute(self, q, dim, keepdim, interpolation);
}

template <QuantileOut* compute>
at::Tensor& checked_quantile_out(const at::Tensor& self, const at::Tensor& q, OptionalDim dim,
                                 bool keepdim, std::string_view interpolation, at::Tensor& out) {
  check_quantiles(q);
  return compute(self, q, dim, keepdim, interpolation, out);
}

void register_quantiles(torch::Library& library) {
  library.impl("quantile", &checked_quantile<at::native::quantile>);
  library.impl("quantile.out", &checked_quantile_out<at::native::quantile_out>);
  library.impl("nanquantile", &checked_quantile<at::native::nanquantile>);
  library.impl("nanquantile.out", &checked_quantile_out<at::native::nanquantile_out>);
}

// Autograd follows the operators inside, and inference mode skips its key.
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { register_quantiles(library); }
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) { register_quantiles(library); }

}  // namespace
}  // namespace torch_vk::ops
