#include "kernel/arguments.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

namespace torch_vk {
namespace {

/// Lays values out as GLSL's scalar block layout does: each aligned to its own size.
void append(PackedArguments& bytes, int64_t value, size_t size) {
  static_assert(std::endian::native == std::endian::little);
  const size_t offset = (bytes.size() + size - 1) & ~(size - 1);
  bytes.resize(offset + size);
  std::memcpy(bytes.data() + offset, &value, size);
}

/// For n below 2^31, n / divisor is (n + high word of n * multiplier) >> shift.
void append_magic(PackedArguments& bytes, uint64_t divisor) {
  const auto shift = static_cast<int64_t>(std::bit_width(divisor - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
  append(bytes, static_cast<int64_t>(multiplier), 4);
  append(bytes, shift, 4);
}

}  // namespace

PackedArguments pack(const Description& description, const int64_t* values) {
  using Kind = Parameter::Kind;
  const size_t index_size = description.large_index ? 8 : 4;
  PackedArguments bytes;
  const int64_t* value = values;
  for (const Parameter& parameter : description.parameters) {
    int32_t index_count = parameter.count;
    switch (parameter.kind) {
      case Kind::Number:
      case Kind::Text:
      case Kind::Library:
        continue;
      case Kind::Words:
        bytes.resize((bytes.size() + 7) / 8 * 8);
        bytes.append(reinterpret_cast<const std::byte*>(value),
                     reinterpret_cast<const std::byte*>(value + parameter.count));
        value += parameter.count;
        continue;
      case Kind::Shaped:
        index_count *= 2;
        [[fallthrough]];
      case Kind::Strided:
      case Kind::Buffer:
        append(bytes, *value++, sizeof(uint64_t));
        break;
      case Kind::Constant:
      case Kind::Scalar:
        for (int parts = at::isComplexType(parameter.dtype) ? 2 : 1; parts > 0; --parts) {
          append(bytes, *value++, c10::elementSize(c10::toRealValueType(parameter.dtype)));
        }
        break;
      default:
        break;
    }
    for (int32_t i = 0; i < index_count; ++i, ++value) {
      append(bytes, *value, index_size);
      if (parameter.kind == Kind::Divisors && !description.large_index) {
        append_magic(bytes, std::max<int64_t>(*value, 1));
      }
    }
  }
  if (description.may_fault) {
    append(bytes, 0, sizeof(uint64_t));  // the queue fills in the report's address
  }
  bytes.resize((bytes.size() + 7) / 8 * 8);
  return bytes;
}

size_t packed_size(const Description& description) {
  size_t most_values = 0;
  for (const Parameter& parameter : description.parameters) {
    most_values += 2 + 2 * parameter.count;
  }
  return pack(description, std::vector<int64_t>(most_values).data()).size();
}

}  // namespace torch_vk
