#pragma once

#include <c10/core/ScalarType.h>
#include <c10/util/ArrayRef.h>

#include <cstdint>
#include <span>

#include "gpu/device.h"

namespace torch_vk {

/// A string that lives for ever, so that its address can stand for it in a cache key.
class Literal {
 public:
  consteval Literal(const char* text) : text_(text) {}
  /// For text that is not known until the program runs. Each distinct one is kept for ever.
  static Literal interned(const std::string& text);

  const char* c_str() const { return text_; }

 private:
  explicit Literal(const std::string& kept) : text_(kept.c_str()) {}

  const char* text_;
};

/// One item of a launch, without the values that may change from call to call.
struct Parameter {
  enum class Kind : uint8_t {
    Source,    ///< the kernel's file, and the dtype behind T
    Number,    ///< #define name count
    Text,      ///< #define name text
    Library,   ///< #include "name", before the kernel
    Appendix,  ///< GLSL text, after the kernel
    Shaped,    ///< a tensor's address, sizes and strides
    Strided,   ///< its address and strides
    Buffer,    ///< its address
    Constant,  ///< a value that reads like a tensor
    Scalar,
    Index,
    Indices,
    Divisors,
    Words,
  };

  const char* name;
  const char* text = nullptr;
  int32_t count = 0;
  Kind kind;
  at::ScalarType dtype = at::ScalarType::Undefined;
  bool conjugate = false;
  bool negative = false;

  bool operator==(const Parameter&) const = default;
};

/// All that selects a variant of a kernel; the first parameter is the Source.
using Signature = c10::ArrayRef<Parameter>;

/// The files of src/, embedded by the build.
std::span<const gpu::SourceFile> kernel_sources();

/// The GLSL that declares the signature's arguments and accessors, and includes its kernel.
gpu::Program program_for(Signature signature, const gpu::Capabilities& capabilities);

/// The compiled variant. After the first call this builds no string and allocates nothing.
const gpu::Kernel& kernel_for(Signature signature, gpu::Device& device);

int64_t compiled_kernel_count();

}  // namespace torch_vk
