#pragma once

#include <c10/core/ScalarType.h>
#include <c10/util/SmallVector.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

#include "gpu/capabilities.h"
#include "gpu/kernel.h"
#include "kernel/literal.h"

namespace torch_vk {

inline constexpr int64_t kWorkgroupSize = 256;

/// The GLSL that holds a kernel's main().
struct Source {
  /// A file under src/, which the build has embedded.
  consteval Source(const char* file) : name(file) {}
  /// A user's or a generator's text, under a name for profiles and errors.
  Source(Literal name, Literal text) : name(name), text(text) {}

  bool operator==(const Source&) const = default;

  Literal name;
  std::optional<Literal> text;
};

/// One item of a kernel's description, without the values that may change from call to call.
struct Parameter {
  enum class Kind : uint8_t {
    Number,    ///< #define name count
    Text,      ///< #define name text
    Library,   ///< #include "name", before the kernel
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

  /// One comparison of bytes, since every launch compares dozens.
  bool operator==(const Parameter& other) const {
    static_assert(std::has_unique_object_representations_v<Parameter>);
    return std::memcmp(this, &other, sizeof other) == 0;
  }
};

/// All that determines a kernel's code. Sizes and values are not part of it.
struct Description {
  Description(Source source, at::ScalarType dtype) : source(source), dtype(dtype) {}

  Source source;
  /// The kernel's T is what this computes in.
  at::ScalarType dtype;
  c10::SmallVector<Parameter, 48> parameters;
  int64_t workgroup_size = kWorkgroupSize;
  /// Whether Index has 64 bits.
  bool large_index = false;
  /// Whether every subgroup has SUBGROUP_SIZE threads.
  bool full_subgroups = false;
  /// Whether it may call report_fault().
  bool may_fault = false;

  bool operator==(const Description&) const = default;
};

/// The files of src/, embedded by the build.
std::span<const gpu::SourceFile> kernel_sources();

/// The GLSL that declares the description's arguments and accessors, followed by its source.
gpu::Program program_for(const Description& description, const gpu::Capabilities& capabilities);

}  // namespace torch_vk
