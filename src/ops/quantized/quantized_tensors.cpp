// PyTorch's older quantized tensors: they move and dequantize, and all else takes the CPU route.

#include <ATen/ops/empty.h>
#include <ATen/quantized/Quantizer.h>

#include "backend/fallback.h"
#include "generated/quantized.h"

namespace torch_vk::ops {
namespace {

/// The same memory as plain integers.
at::Tensor levels_of(const at::Tensor& quantized) {
  const at::ScalarType dtype = quantized.scalar_type();
  TORCH_CHECK_NOT_IMPLEMENTED(dtype == at::kQInt8 || dtype == at::kQUInt8 || dtype == at::kQInt32,
                              "vk has no tensors of ", dtype, ". Call .dequantize() first.");
  return at::empty({0}, at::device(quantized.device()).dtype(c10::toUnderlying(dtype)))
      .set_(quantized.storage(), quantized.storage_offset(), quantized.sizes(),
            quantized.strides());
}

bool is_per_tensor(const at::Tensor& quantized) {
  return quantized.qscheme() == at::kPerTensorAffine;
}

}  // namespace

at::Tensor _copy_from_quantized(const at::Tensor& self, const at::Tensor& dst, bool non_blocking) {
  TORCH_CHECK(dst.is_quantized(),
              "Copying from quantized Tensor to non-quantized Tensor is not allowed, please use "
              "dequantize to get a float Tensor from a quantized Tensor");
  if (!self.is_quantized()) {
    call_on_cpu("aten::copy_", "", dst, self.to(dst.device()), false);
    return dst;
  }
  TORCH_CHECK(self.qscheme() == dst.qscheme() && self.scalar_type() == dst.scalar_type(),
              "Quantized Copy only works with same qscheme and dtype");
  levels_of(dst).copy_(levels_of(self), non_blocking);
  at::set_quantizer_(dst, is_per_tensor(self)
                              ? self.quantizer()
                              : at::make_per_channel_affine_quantizer(
                                    self.q_per_channel_scales().to(dst.device()),
                                    self.q_per_channel_zero_points().to(dst.device()),
                                    self.q_per_channel_axis(), self.scalar_type()));
  return dst;
}

at::Tensor int_repr_quantized(const at::Tensor& self) {
  return levels_of(self).clone(self.suggest_memory_format());
}

at::Tensor dequantize_self_quantized(const at::Tensor& self) {
  const at::Tensor levels = levels_of(self).to(at::kFloat);
  if (is_per_tensor(self)) {
    return levels.sub_(self.q_zero_point()).mul_(self.q_scale());
  }
  at::DimVector shape(self.dim(), 1);
  shape[self.q_per_channel_axis()] = -1;
  const auto spread = [&](const at::Tensor& vector) {
    return vector.to(levels.options()).view(shape);
  };
  return levels.sub_(spread(self.q_per_channel_zero_points()))
      .mul_(spread(self.q_per_channel_scales()));
}

}  // namespace torch_vk::ops
