// Comparisons, and the operators that select by one.

#include <ATen/native/BinaryOps.h>
#include <ATen/native/TensorCompare.h>

#include "backend/overlap.h"
#include "engines/elementwise/elementwise.h"
#include "engines/elementwise/scalars.h"
#include "generated/elementwise.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {

at::Tensor& masked_fill_Scalar(at::Tensor& self, const at::Tensor& mask, const at::Scalar& value) {
  TORCH_CHECK(mask.scalar_type() == at::kBool,
              "masked_fill_ only supports boolean masks, but got mask with dtype ", mask.dtype());
  // Where elements share memory, one that is not masked must not write its old value back.
  if (has_shared_elements(self)) {
    const at::Tensor chosen = mask.dim() == 0 ? mask.to(self.device()) : mask;
    Launch("ops/elementwise/masked_fill.comp", self.scalar_type())
        .scalar("value", checked_cast(value, self.scalar_type()))
        .input("mask", View(chosen).expand(self.sizes()), Describe::Strides)
        .output("target", self, Describe::Strides)
        .run_over(self);
    return self;
  }
  elementwise(iterate({self}, {self, mask}), self.scalar_type(), "op_masked_fill",
              {checked_cast(value, self.scalar_type())});
  return self;
}

at::Tensor& masked_fill_Tensor(at::Tensor& self, const at::Tensor& mask, const at::Tensor& value) {
  TORCH_CHECK(value.dim() == 0,
              "masked_fill_ only supports a 0-dimensional value tensor, but got tensor with ",
              value.dim(), " dimension(s).");
  return self.masked_fill_(mask, value.item());
}

bool equal(const at::Tensor& self, const at::Tensor& other) {
  return self.sizes() == other.sizes() && self.eq(other).all().item<bool>();
}

}  // namespace torch_vk::ops

namespace at::native {

using namespace torch_vk;
using namespace torch_vk::ops;

TORCH_VK_ELEMENTWISE(eq_stub, "op_eq")
TORCH_VK_ELEMENTWISE(ne_stub, "op_ne")
TORCH_VK_ELEMENTWISE(lt_stub, "op_lt")
TORCH_VK_ELEMENTWISE(le_stub, "op_le")
TORCH_VK_ELEMENTWISE(gt_stub, "op_gt")
TORCH_VK_ELEMENTWISE(ge_stub, "op_ge")

TORCH_VK_ELEMENTWISE(maximum_stub, "op_maximum")
TORCH_VK_ELEMENTWISE(minimum_stub, "op_minimum")
TORCH_VK_ELEMENTWISE(fmax_stub, "op_fmax")
TORCH_VK_ELEMENTWISE(fmin_stub, "op_fmin")
TORCH_VK_ELEMENTWISE(heaviside_stub, "op_heaviside")

REGISTER_PRIVATEUSE1_DISPATCH(clamp_stub, [](auto& iter) {
  reject_bool(iter);
  elementwise(iter, "op_clamp");
})
REGISTER_PRIVATEUSE1_DISPATCH(clamp_scalar_stub, [](auto& iter, const Scalar& low,
                                                    const Scalar& high) {
  reject_bool(iter);
  elementwise(iter, "op_hardtanh", {stored(iter, low), stored(iter, high)});
})
REGISTER_PRIVATEUSE1_DISPATCH(clamp_min_scalar_stub, [](auto& iter, auto low) {
  reject_bool(iter);
  elementwise(iter, "op_clamp_min", {stored(iter, low)});
})
REGISTER_PRIVATEUSE1_DISPATCH(clamp_max_scalar_stub, [](auto& iter, auto high) {
  reject_bool(iter);
  elementwise(iter, "op_clamp_max", {stored(iter, high)});
})

REGISTER_PRIVATEUSE1_DISPATCH(where_kernel, [](TensorIterator& iter) {
  elementwise(iter, iter.dtype(), "op_where");
})

}  // namespace at::native
