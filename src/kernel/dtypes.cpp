#include "kernel/dtypes.h"

#include <ATen/Dispatch_v2.h>

#include <optional>

namespace torch_vk {
namespace {

std::optional<GlslDtype> find_dtype(at::ScalarType dtype) {
  // clang-format off
  switch (dtype) {
    case at::kBool:     return GlslDtype{"bool", "int",      "ivec4",   at::kInt};
    case at::kByte:     return GlslDtype{"u8",   "int",      "ivec4",   at::kInt};
    case at::kChar:     return GlslDtype{"i8",   "int",      "ivec4",   at::kInt};
    case at::kUInt16:   return GlslDtype{"u16",  "int",      "ivec4",   at::kInt};
    case at::kShort:    return GlslDtype{"i16",  "int",      "ivec4",   at::kInt};
    case at::kUInt32:   return GlslDtype{"u32",  "uint",     "uvec4",   at::kUInt32};
    case at::kInt:      return GlslDtype{"i32",  "int",      "ivec4",   at::kInt};
    case at::kUInt64:   return GlslDtype{"u64",  "uint64_t", "u64vec4", at::kUInt64};
    case at::kLong:     return GlslDtype{"i64",  "int64_t",  "i64vec4", at::kLong};
    case at::kHalf:     return GlslDtype{"f16",  "float",    "vec4",    at::kFloat};
    case at::kBFloat16: return GlslDtype{"bf16", "float",    "vec4",    at::kFloat};
    case at::kFloat:    return GlslDtype{"f32",  "float",    "vec4",    at::kFloat};
    case at::kDouble:   return GlslDtype{"f64",  "double",   "dvec4",   at::kDouble};
    case at::kComplexHalf:   return GlslDtype{"c32",  "vec2",  "mat4x2",  at::kComplexFloat};
    case at::kComplexFloat:  return GlslDtype{"c64",  "vec2",  "mat4x2",  at::kComplexFloat};
    case at::kComplexDouble: return GlslDtype{"c128", "dvec2", "dmat4x2", at::kComplexDouble};
    default:            return std::nullopt;
  }
  // clang-format on
}

}  // namespace

GlslDtype glsl_dtype(at::ScalarType dtype) {
  if (const std::optional<GlslDtype> found = find_dtype(dtype)) {
    return *found;
  }
  C10_THROW_ERROR(NotImplementedError, c10::str("vk kernels do not compute with ", dtype));
}

bool is_computable(at::ScalarType dtype) { return find_dtype(dtype).has_value(); }

at::Scalar checked_cast(const at::Scalar& value, at::ScalarType dtype) {
  return AT_DISPATCH_V2(
      dtype, "checked_cast", AT_WRAP([&] { return at::Scalar(value.to<scalar_t>()); }),
      AT_EXPAND(AT_ALL_TYPES_AND_COMPLEX), at::kComplexHalf, AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES),
      at::kBool, at::kHalf, at::kBFloat16);
}

}  // namespace torch_vk
