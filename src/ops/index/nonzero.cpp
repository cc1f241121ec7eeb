// Selection by a mask. The result's size must come back to the host, so these wait.

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>

#include "backend/allocator.h"
#include "backend/launch.h"
#include "generated/index.h"

namespace torch_vk::ops {

at::Tensor& nonzero_out(const at::Tensor& self, at::Tensor& out) {
  TORCH_CHECK(out.scalar_type() == at::kLong,
              "nonzero: Expected out tensor to have scalar type Long but got ", out.scalar_type());
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  const at::Tensor counts = self.to(at::kBool).reshape({-1}).cumsum(0);
  const int64_t found = self.numel() > 0 ? counts[-1].item<int64_t>() : 0;
  at::native::resize_output(out, {found, self.dim()});
  if (out.numel() > 0) {
    Launch("index/nonzero.comp", at::kLong)
        .define("RANK", self.dim())
        .divisors("shape", self.sizes())
        .input("counts", counts)
        .output("coordinates", out, Describe::Strides)
        .run(self.numel());
  }
  return out;
}

at::Tensor nonzero(const at::Tensor& self) {
  at::Tensor out = allocate_tensor({0}, at::kLong);
  return nonzero_out(self, out);
}

at::Tensor masked_select(const at::Tensor& self, const at::Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "masked_select: expected BoolTensor for mask");
  const auto [values, keep] = at::expand_outplace(self, mask);
  return values->reshape({-1}).index_select(0, keep->reshape({-1}).nonzero().squeeze(1));
}

}  // namespace torch_vk::ops
