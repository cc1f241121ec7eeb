#include "engines/elementwise/float64_bits.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/view_as_real.h>

#include "engines/elementwise/elementwise.h"
#include "kernel/current_device.h"
#include "kernel/dtypes.h"

namespace torch_vk {
namespace {

void convert_bits(const at::Tensor& source, const at::Tensor& target, Literal function) {
  elementwise(iterate({target}, {source}), at::kLong,
              {function, "engines/elementwise/float64_bits.glsl"});
}

void encode_float64(const at::Tensor& source, const at::Tensor& bits) {
  if (source.is_floating_point()) {
    convert_bits(source.to(at::kFloat).view(at::kInt), bits, "encode_float32");
  } else if (source.scalar_type() == at::kUInt64) {
    convert_bits(source, bits, "encode_unsigned");
  } else {
    convert_bits(source, bits, "encode_signed");
  }
}

void decode_float64(const at::Tensor& bits, const at::Tensor& target) {
  if (target.scalar_type() == at::kFloat) {
    convert_bits(bits, target.view(at::kInt), "float32_from_float64");
  } else if (target.is_floating_point()) {  // the CPU too rounds twice
    const at::Tensor single = at::empty_like(target, at::kFloat);
    decode_float64(bits, single);
    target.copy_(single);
  } else if (target.scalar_type() == at::kBool) {
    convert_bits(bits, target, "bool_from_float64");
  } else {
    convert_bits(bits, target, "whole_from_float64");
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
  convert_bits(source.view(at::kLong), target.view(at::kLong), "float64_reciprocal");
  return true;
}

}  // namespace torch_vk
