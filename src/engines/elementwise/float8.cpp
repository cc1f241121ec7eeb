#include "engines/elementwise/float8.h"

#include <limits>

#include "engines/elementwise/elementwise.h"

namespace torch_vk {
namespace {

/// The codes come from PyTorch's own casts, whose overflow differs between its versions.
template <typename Float8>
void bind_format(Launch& launch) {
  using Limits = std::numeric_limits<Float8>;
  const int mantissa = Limits::digits - 1;
  launch.define("FLOAT8_MANTISSA", mantissa)
      .define("FLOAT8_BIAS", Float8(1.0F).x >> mantissa)
      .define("FLOAT8_LARGEST", Limits::max().x)
      .define("FLOAT8_INFINITY", Limits::has_infinity && Limits::max().x < 0x7f ? 0x7c : 0)
      .define("FLOAT8_OVERFLOW", Float8(std::numeric_limits<float>::max()).x)
      .define("FLOAT8_NAN", Float8(std::numeric_limits<float>::quiet_NaN()).x);
}

void convert_float8(const at::Tensor& source, const at::Tensor& target, at::ScalarType format,
                    Literal function) {
  const at::TensorIterator iter = iterate({target}, {source});
  Elementwise launch(iter, at::kFloat, {function, "glsl/float8.glsl"});
  bind_float8(launch, format);
  launch.evaluate();
}

bool casts_directly(at::ScalarType dtype) {
  return dtype == at::kFloat || dtype == at::kHalf || dtype == at::kBFloat16;
}

bool casts_through_float(at::ScalarType dtype) {
  return is_float8(dtype) || dtype == at::kDouble || at::isIntegralType(dtype, true);
}

}  // namespace

bool is_float8(at::ScalarType dtype) {
  return c10::isFloat8Type(dtype) && dtype != at::kFloat8_e8m0fnu;
}

void bind_float8(Launch& launch, at::ScalarType dtype) {
  switch (dtype) {
    case at::kFloat8_e4m3fn:
      return bind_format<c10::Float8_e4m3fn>(launch);
    case at::kFloat8_e5m2:
      return bind_format<c10::Float8_e5m2>(launch);
    case at::kFloat8_e4m3fnuz:
      return bind_format<c10::Float8_e4m3fnuz>(launch);
    default:
      return bind_format<c10::Float8_e5m2fnuz>(launch);
  }
}

bool try_casting_float8(const at::Tensor& source, const at::Tensor& target) {
  const at::ScalarType from = source.scalar_type();
  const at::ScalarType to = target.scalar_type();
  if ((!is_float8(from) && !is_float8(to)) || source.is_neg() || target.is_neg()) {
    return false;
  }
  if (casts_directly(to)) {
    convert_float8(source.view(at::kByte), target, from, "decode_float8");
  } else if (casts_directly(from)) {
    convert_float8(source, target.view(at::kByte), to, "encode_float8");
  } else if (casts_through_float(from) && casts_through_float(to)) {  // as the CPU does
    target.copy_(source.to(at::kFloat));
  } else {
    return false;
  }
  return true;
}

}  // namespace torch_vk
