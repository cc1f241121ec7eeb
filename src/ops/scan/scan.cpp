#include <ATen/native/ReduceOps.h>

#include "backend/allocator.h"
#include "backend/dtypes.h"
#include "backend/launch.h"

namespace torch_vk::ops {
namespace {

constexpr int64_t kChunk = 64;

/// Scans the middle dimension. A thread takes a chunk, starting from the scanned totals of the
/// chunks before it, so that no workgroup ever waits for another.
void scan(const View& source, const View& target, bool product) {
  const int64_t chunks = ceil_div(source.sizes[1], kChunk);
  const at::Tensor totals = chunks > 1 ? allocate_tensor({source.sizes[0], chunks, source.sizes[2]},
                                                         widened(target.dtype))
                                       : at::Tensor();
  const auto start = [&] {
    Launch launch("scan/scan.comp", target.dtype);
    launch.define("CHUNK", kChunk)
        .define("PRODUCT", static_cast<int64_t>(product))
        .input("source", source);
    return launch;
  };
  if (totals.defined()) {
    start().output("totals", totals, Describe::Strides).run_over(totals);
    scan(totals, totals, product);
  }
  start()
      .input("carried", totals, Describe::Strides)
      .output("target", target, Describe::Strides)
      .run_over(target.narrow(1, 0, chunks));
}

template <bool kProduct>
void cumulate(const at::Tensor& result, const at::Tensor& self, int64_t dim) {
  TORCH_CHECK_NOT_IMPLEMENTED(result.scalar_type() != at::kBool,
                              "scans are not implemented for Bool");
  dim = c10::maybe_wrap_dim(dim, self.dim());
  const at::Tensor source = self.contiguous();
  const DenseOutput target(result);
  scan(View(source).around(dim, dim), View(target.tensor()).around(dim, dim), kProduct);
  target.write_back();
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(cumsum_stub, torch_vk::ops::cumulate<false>)
REGISTER_PRIVATEUSE1_DISPATCH(cumprod_stub, torch_vk::ops::cumulate<true>)
}  // namespace at::native
