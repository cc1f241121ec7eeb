#include "kernel/arguments.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

namespace torch_vk {
namespace {

/// Lays values out as GLSL's scalar block layout does: each aligned to its own size.
struct Packer {
  /// Has room for a whole word after every value, so that each store has one size.
  std::byte* bytes;
  size_t used = 0;

  void align(size_t size) { used = (used + size - 1) & ~(size - 1); }

  void append(int64_t value, size_t size) {
    static_assert(std::endian::native == std::endian::little);
    align(size);
    std::memcpy(bytes + used, &value, sizeof value);
    used += size;
  }

  /// For n below 2^31, n / divisor is (n + high word of n * multiplier) >> shift.
  void append_magic(uint64_t divisor) {
    const auto shift = static_cast<int64_t>(std::bit_width(divisor - 1));
    const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
    append(static_cast<int64_t>(multiplier), 4);
    append(shift, 4);
  }
};

}  // namespace

PackedArguments pack(const Description& description, c10::ArrayRef<int64_t> values) {
  using Kind = Parameter::Kind;
  const size_t index_size = description.large_index ? 8 : 4;
  PackedArguments bytes;
  constexpr size_t kMostBytesPerValue = 12;  // a divisor's, or a word's with its padding
  bytes.resize_for_overwrite(kMostBytesPerValue * (values.size() + 2));
  Packer packer{bytes.data()};
  const int64_t* value = values.data();
  for (const Parameter& parameter : description.parameters) {
    int32_t index_count = parameter.count;
    switch (parameter.kind) {
      case Kind::Number:
      case Kind::Text:
      case Kind::Library:
        continue;
      case Kind::Words:
        packer.align(sizeof *value);
        std::memcpy(packer.bytes + packer.used, value, parameter.count * sizeof *value);
        packer.used += parameter.count * sizeof *value;
        value += parameter.count;
        continue;
      case Kind::Shaped:
        index_count *= 2;
        [[fallthrough]];
      case Kind::Strided:
      case Kind::Buffer:
        packer.append(*value++, sizeof(uint64_t));
        break;
      case Kind::Constant:
      case Kind::Scalar:
        for (int parts = at::isComplexType(parameter.dtype) ? 2 : 1; parts > 0; --parts) {
          packer.append(*value++, c10::elementSize(c10::toRealValueType(parameter.dtype)));
        }
        break;
      default:
        break;
    }
    for (int32_t i = 0; i < index_count; ++i, ++value) {
      packer.append(*value, index_size);
      if (parameter.kind == Kind::Divisors && !description.large_index) {
        packer.append_magic(std::max<int64_t>(*value, 1));
      }
    }
  }
  if (description.may_fault) {
    packer.append(0, sizeof(uint64_t));  // the queue fills in the report's address
  }
  packer.align(8);
  bytes.resize_for_overwrite(packer.used);
  return bytes;
}

size_t packed_size(const Description& description) {
  size_t most_values = 0;
  for (const Parameter& parameter : description.parameters) {
    most_values += 2 + 2 * parameter.count;
  }
  return pack(description, std::vector<int64_t>(most_values)).size();
}

}  // namespace torch_vk
