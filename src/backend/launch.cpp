#include "backend/launch.h"

#include <ATen/record_function.h>

#include <bit>
#include <cstring>

#include "backend/backward_pass.h"
#include "backend/current_device.h"
#include "backend/debugging.h"
#include "backend/dtypes.h"
#include "gpu/fault_tracker.h"

namespace torch_vk {
namespace {

using Kind = Parameter::Kind;

/// Half of what 32 bits hold, so that a kernel can add two indices.
bool needs_64_bits(int64_t value) {
  constexpr int64_t kLimit = int64_t{1} << 30;
  return value >= kLimit || value <= -kLimit;
}

/// Converts as a cast would: range checks are the operators' business.
int64_t bits_of(const at::Scalar& value, at::ScalarType wide) {
  if (wide == at::kFloat) {
    return std::bit_cast<uint32_t>(static_cast<float>(value.toDouble()));
  }
  if (wide == at::kDouble) {
    return std::bit_cast<int64_t>(value.toDouble());
  }
  return value.type() == at::kUInt64 ? static_cast<int64_t>(value.toUInt64()) : value.toLong();
}

/// Lays values out as GLSL's scalar block layout does: each aligned to its own size.
template <typename Bytes>
void append(Bytes& bytes, int64_t value, size_t size) {
  static_assert(std::endian::native == std::endian::little);
  const size_t offset = (bytes.size() + size - 1) & ~(size - 1);
  bytes.resize(offset + size);
  std::memcpy(bytes.data() + offset, &value, size);
}

/// For n below 2^31, n / divisor is (n + high word of n * multiplier) >> shift.
template <typename Bytes>
void append_magic(Bytes& bytes, uint64_t divisor) {
  const auto shift = static_cast<int64_t>(std::bit_width(divisor - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
  append(bytes, static_cast<int64_t>(multiplier), 4);
  append(bytes, shift, 4);
}

/// As many workgroups as keep a small GPU busy for a fraction of a second.
int64_t groups_per_wave(const gpu::Capabilities& capabilities, int64_t terms_per_group, Pace pace) {
  const int64_t terms_per_unit = static_cast<int64_t>(pace) << (capabilities.software ? 20 : 27);
  // An even number for each unit, since two often run side by side.
  return 2 * ceil_div(terms_per_unit, 2 * terms_per_group) * capabilities.compute_units;
}

/// A count that the queue does not round up, so that no workgroup runs twice.
int64_t next_wave(int64_t groups, int64_t wave) {
  const int64_t count = std::min(groups, wave);
  constexpr auto kRow = static_cast<int64_t>(gpu::kMaxGroupsPerAxis);
  return count > kRow ? count / kRow * kRow : count;
}

std::string profile_name(Signature signature) {
  return c10::str("vk::", signature.front().name, '<', signature.front().dtype, '>');
}

}  // namespace

Launch::Launch(Literal source, at::ScalarType dtype) : device_(current_device()), dtype_(dtype) {
  signature_.push_back({.name = source.c_str(), .kind = Kind::Source, .dtype = dtype});
}

Launch& Launch::define(Literal name, int64_t value) {
  signature_.push_back(
      {.name = name.c_str(), .count = static_cast<int32_t>(value), .kind = Kind::Number});
  return *this;
}

Launch& Launch::define_text(Literal name, Literal text) {
  signature_.push_back({.name = name.c_str(), .text = text.c_str(), .kind = Kind::Text});
  return *this;
}

Launch& Launch::include(Literal file) {
  signature_.push_back({.name = file.c_str(), .kind = Kind::Library});
  return *this;
}

Launch& Launch::append_code(Literal code) {
  signature_.push_back({.name = "", .text = code.c_str(), .kind = Kind::Appendix});
  return *this;
}

Launch& Launch::input(Literal name, const View& tensor, Describe describe) {
  return add_tensor(name, tensor, describe, gpu::Use::Read);
}

Launch& Launch::output(Literal name, const View& tensor, Describe describe) {
  return add_tensor(name, tensor, describe, gpu::Use::Update);
}

Launch& Launch::result(Literal name, const View& tensor, Describe describe) {
  return add_tensor(name, tensor, describe, gpu::Use::Overwrite);
}

int64_t Launch::reach(const View& tensor, gpu::Use use, uint16_t task) {
  const int64_t numel = tensor.numel();
  if (numel == 0) {
    return 0;
  }
  gpu::Access& access = accesses_.emplace_back(tensor.access(use));
  access.task = task;
  const int64_t span = static_cast<int64_t>(access.end - access.begin) / tensor.element_size();
  large_ |= needs_64_bits(numel) || needs_64_bits(span - 1);
  return static_cast<int64_t>(device_.kernel_address(tensor.address));
}

Launch& Launch::add_tensor(Literal name, const View& tensor, Describe describe, gpu::Use use) {
  if (!tensor.defined()) {
    return *this;
  }
  values_.push_back(reach(tensor, use));
  Parameter parameter{.name = name.c_str(),
                      .kind = Kind::Buffer,
                      .dtype = tensor.dtype,
                      .conjugate = tensor.conjugate,
                      .negative = tensor.negative};
  if (describe != Describe::Address) {
    parameter.kind = describe == Describe::Shape ? Kind::Shaped : Kind::Strided;
    parameter.count = static_cast<int32_t>(tensor.rank());
    if (describe == Describe::Shape) {
      add_indices(tensor.sizes);
    }
    add_indices(tensor.strides);
  }
  signature_.push_back(parameter);
  return *this;
}

Launch& Launch::constant(Literal name, const at::Scalar& value) {
  return add_value(Kind::Constant, name, value, dtype_);
}

Launch& Launch::scalar(Literal name, const at::Scalar& value) {
  return add_value(Kind::Scalar, name, value, dtype_);
}

Launch& Launch::scalar(Literal name, const at::Scalar& value, at::ScalarType dtype) {
  return add_value(Kind::Scalar, name, value, dtype);
}

Launch& Launch::add_value(Kind kind, Literal name, const at::Scalar& value, at::ScalarType dtype) {
  const at::ScalarType wide = widened(dtype);
  signature_.push_back({.name = name.c_str(), .kind = kind, .dtype = wide});
  if (at::isComplexType(wide)) {
    const c10::complex<double> number = value.toComplexDouble();
    values_.push_back(bits_of(number.real(), c10::toRealValueType(wide)));
    values_.push_back(bits_of(number.imag(), c10::toRealValueType(wide)));
  } else {
    values_.push_back(bits_of(value, wide));
  }
  return *this;
}

void Launch::add_indices(at::IntArrayRef values) {
  for (const int64_t value : values) {
    large_ |= needs_64_bits(value);
    values_.push_back(value);
  }
}

Launch& Launch::index(Literal name, int64_t value) {
  signature_.push_back({.name = name.c_str(), .count = 1, .kind = Kind::Index});
  add_indices(value);
  return *this;
}

Launch& Launch::indices(Literal name, at::IntArrayRef values) {
  signature_.push_back(
      {.name = name.c_str(), .count = static_cast<int32_t>(values.size()), .kind = Kind::Indices});
  add_indices(values);
  return *this;
}

Launch& Launch::divisors(Literal name, at::IntArrayRef values) {
  indices(name, values);
  signature_.back().kind = Kind::Divisors;
  return *this;
}

Launch& Launch::words(Literal name, at::IntArrayRef values) {
  signature_.push_back(
      {.name = name.c_str(), .count = static_cast<int32_t>(values.size()), .kind = Kind::Words});
  values_.append(values.begin(), values.end());
  return *this;
}

Launch& Launch::may_fault(const FaultKind& kind) {
  check_ = check_for(kind);
  return define("MAY_FAULT", 1);
}

Launch::Bytes Launch::pack() const {
  const size_t index_size = large_ ? 8 : 4;
  Bytes bytes;
  const int64_t* value = values_.data();
  for (const Parameter& parameter : signature_) {
    int32_t index_count = parameter.count;
    switch (parameter.kind) {
      case Kind::Source:
      case Kind::Number:
      case Kind::Text:
      case Kind::Library:
      case Kind::Appendix:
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
      if (parameter.kind == Kind::Divisors && !large_) {
        append_magic(bytes, std::max<int64_t>(*value, 1));
      }
    }
  }
  bytes.resize((bytes.size() + 7) / 8 * 8);
  return bytes;
}

void Launch::run(int64_t threads) { run_groups(ceil_div(threads, kGroupSize)); }

void Launch::run_groups(int64_t groups, int64_t group_size) {
  if (groups > 0) {
    large_ |= needs_64_bits(groups * group_size);
    dispatch(groups, group_size, 0);
  }
}

void Launch::run_groups(int64_t groups, int64_t group_size, Work work) {
  if (groups == 0) {
    return;
  }
  large_ |= needs_64_bits(groups * group_size);
  const int64_t terms_per_group = std::max<int64_t>(1, work.terms / groups);
  const int64_t wave = groups_per_wave(capabilities(), terms_per_group, work.pace);
  if (next_wave(groups, wave) == groups) {
    dispatch(groups, group_size, work.terms);
    return;
  }
  for (int64_t first = 0; first < groups;) {
    const int64_t count = next_wave(groups - first, wave);
    Launch(*this).index("first_group", first).dispatch(count, group_size, count * terms_per_group);
    first += count;
    // The later dispatches add to what the first has written.
    for (gpu::Access& access : accesses_) {
      access.use = std::min(access.use, gpu::Use::Update);
    }
  }
}

void Launch::dispatch(int64_t groups, int64_t group_size, int64_t terms) {
  if (check_ || device_.faults().is_watching()) {
    protect_gradients(device_, {accesses_.data(), accesses_.size()});
  }
  if (check_) {
    scalar("fault_report", 0, at::kUInt64);  // last, for the queue to fill in
  }
  const Bytes arguments = pack();
  define("GROUP_SIZE", group_size);
  define("LARGE_INDEX", static_cast<int64_t>(large_));
  define("SPILLED_ARGUMENTS",
         static_cast<int64_t>(arguments.size() > capabilities().push_constant_bytes));
  const gpu::Kernel& kernel = kernel_for(signature_, device_);
  at::RecordFunction profiled(at::RecordScope::USER_SCOPE);
  if (profiled.isActive()) [[unlikely]] {
    profiled.before(profile_name(signature_));
  }
  device_.dispatch({kernel,
                    {arguments.data(), arguments.size()},
                    {accesses_.data(), accesses_.size()},
                    static_cast<uint64_t>(groups),
                    static_cast<uint64_t>(2 * terms),
                    profiled.isActive(),
                    check_ ? &*check_ : nullptr});
  if (waits_after_launches()) [[unlikely]] {
    synchronize(device_);
  }
}

void Launch::run_over(const View& like, std::optional<Work> work) {
  const bool channels_last = like.rank() > 2 && like.sizes[1] > 1 && like.strides[1] == 1;
  define("ELEMENT_RANK", like.rank());
  define("CHANNELS_FASTEST", static_cast<int64_t>(channels_last));
  divisors("element_shape", like.sizes);
  if (work) {
    run_groups(ceil_div(like.numel(), kGroupSize), kGroupSize, *work);
  } else {
    run(like.numel());
  }
}

}  // namespace torch_vk
