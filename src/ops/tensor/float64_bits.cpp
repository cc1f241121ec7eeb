#include "ops/tensor/float64_bits.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/view_as_real.h>

#include "backend/current_device.h"
#include "backend/dtypes.h"
#include "ops/elementwise/elementwise.h"

namespace torch_vk::ops {
namespace {

void convert_bits(const at::Tensor& source, const at::Tensor& target, Literal expression) {
  const at::TensorIterator iter = iterate({target}, {source});
  Elementwise conversion(iter, at::kLong, expression);
  conversion.include("ops/tensor/float64_bits.glsl");
  conversion.evaluate();
}

void encode_float64(const at::Tensor& source, const at::Tensor& bits) {
  if (source.is_floating_point()) {
    convert_bits(source.to(at::kFloat).view(at::kInt), bits, "float64_from_float32(uint(a))");
  } else if (source.scalar_type() == at::kUInt64) {
    convert_bits(source, bits, "float64_from_whole(uint64_t(a), false)");
  } else {
    convert_bits(source, bits, "float64_from_whole(a < 0 ? -uint64_t(a) : uint64_t(a), a < 0)");
  }
}

void decode_float64(const at::Tensor& bits, const at::Tensor& target) {
  if (target.scalar_type() == at::kFloat) {
    convert_bits(bits, target.view(at::kInt), "float32_from_float64(uint64_t(a))");
  } else if (target.is_floating_point()) {  // the CPU too rounds twice
    const at::Tensor single = at::empty_like(target, at::kFloat);
    decode_float64(bits, single);
    target.copy_(single);
  } else if (target.scalar_type() == at::kBool) {
    convert_bits(bits, target, "(uint64_t(a) << 1) != 0");
  } else {
    convert_bits(bits, target, "whole_from_float64(uint64_t(a))");
  }
}

}  // namespace

bool try_casting_float64_bits(const at::Tensor& source, const at::Tensor& target) {
  if (source.is_conj() || target.is_conj() || source.is_neg() || target.is_neg()) {
    return false;
  }
  if (source.is_complex() || target.is_complex()) {
    return source.is_complex() && target.is_complex() &&
           try_casting_float64_bits(at::view_as_real(source), at::view_as_real(target));
  }
  const gpu::Capabilities& capabilities = current_device().capabilities();
  if (target.scalar_type() == at::kDouble && is_computable(source.scalar_type(), capabilities)) {
    encode_float64(source, target.view(at::kLong));
    return true;
  }
  if (source.scalar_type() == at::kDouble && is_computable(target.scalar_type(), capabilities)) {
    decode_float64(source.view(at::kLong), target);
    return true;
  }
  return false;
}

bool try_reciprocal_of_float64_bits(const at::Tensor& source, const at::Tensor& target) {
  if (source.scalar_type() != at::kDouble || target.scalar_type() != at::kDouble) {
    return false;
  }
  convert_bits(source.view(at::kLong), target.view(at::kLong), "float64_reciprocal(uint64_t(a))");
  return true;
}

}  // namespace torch_vk::ops
