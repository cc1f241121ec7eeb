#include "kernel/launch.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernel/current_device.h"
#include "kernel/dtypes.h"
#include "kernel/recorded_launch.h"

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

/// Up to `most`, and a count that the queue does not round up, so that no workgroup runs twice.
int64_t next_dispatch(int64_t workgroups, int64_t most) {
  const int64_t count = std::min(workgroups, most);
  constexpr auto kRow = static_cast<int64_t>(gpu::kMaxWorkgroupsPerAxis);
  return count > kRow ? count / kRow * kRow : count;
}

}  // namespace

Launch::Launch(Source source, at::ScalarType dtype)
    : device_(current_device()), description_(source, dtype) {}

Launch& Launch::define(Literal name, int64_t value) {
  description_.parameters.push_back(
      {.name = name.c_str(), .count = static_cast<int32_t>(value), .kind = Kind::Number});
  return *this;
}

Launch& Launch::define_text(Literal name, Literal text) {
  description_.parameters.push_back(
      {.name = name.c_str(), .text = text.c_str(), .kind = Kind::Text});
  return *this;
}

Launch& Launch::include(Literal file) {
  description_.parameters.push_back({.name = file.c_str(), .kind = Kind::Library});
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
  gpu::Access& access = arguments_.accesses.emplace_back(tensor.access(use));
  access.task = task;
  const int64_t span = static_cast<int64_t>(access.end - access.begin) / tensor.element_size();
  description_.large_index |= needs_64_bits(numel) || needs_64_bits(span - 1);
  if (recorder_ != nullptr) [[unlikely]] {
    arguments_.addresses.push_back(tensor.address);
    return address_placeholder(arguments_.addresses.size() - 1);
  }
  return static_cast<int64_t>(device_.kernel_address(tensor.address));
}

Launch& Launch::add_tensor(Literal name, const View& tensor, Describe describe, gpu::Use use) {
  if (!tensor.defined()) {
    return *this;
  }
  arguments_.values.push_back(reach(tensor, use));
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
  description_.parameters.push_back(parameter);
  return *this;
}

Launch& Launch::constant(Literal name, const at::Scalar& value) {
  return add_value(Kind::Constant, name, value, description_.dtype);
}

Launch& Launch::scalar(Literal name, const at::Scalar& value) {
  return add_value(Kind::Scalar, name, value, description_.dtype);
}

Launch& Launch::scalar(Literal name, const at::Scalar& value, at::ScalarType dtype) {
  return add_value(Kind::Scalar, name, value, dtype);
}

Launch& Launch::add_value(Kind kind, Literal name, const at::Scalar& value, at::ScalarType dtype) {
  const at::ScalarType wide = widened(dtype);
  description_.parameters.push_back({.name = name.c_str(), .kind = kind, .dtype = wide});
  if (at::isComplexType(wide)) {
    const c10::complex<double> number = value.toComplexDouble();
    arguments_.values.push_back(bits_of(number.real(), c10::toRealValueType(wide)));
    arguments_.values.push_back(bits_of(number.imag(), c10::toRealValueType(wide)));
  } else {
    arguments_.values.push_back(bits_of(value, wide));
  }
  return *this;
}

void Launch::add_indices(at::IntArrayRef values) {
  for (const int64_t value : values) {
    description_.large_index |= needs_64_bits(value);
    arguments_.values.push_back(value);
  }
}

Launch& Launch::index(Literal name, int64_t value) {
  description_.parameters.push_back({.name = name.c_str(), .count = 1, .kind = Kind::Index});
  add_indices(value);
  return *this;
}

Launch& Launch::indices(Literal name, at::IntArrayRef values) {
  description_.parameters.push_back(
      {.name = name.c_str(), .count = static_cast<int32_t>(values.size()), .kind = Kind::Indices});
  add_indices(values);
  return *this;
}

Launch& Launch::divisors(Literal name, at::IntArrayRef values) {
  indices(name, values);
  description_.parameters.back().kind = Kind::Divisors;
  return *this;
}

Launch& Launch::words(Literal name, at::IntArrayRef values) {
  description_.parameters.push_back(
      {.name = name.c_str(), .count = static_cast<int32_t>(values.size()), .kind = Kind::Words});
  arguments_.values.append(values.begin(), values.end());
  return *this;
}

Launch& Launch::philox(PhiloxState state) {
  arguments_.philox = arguments_.values.size();
  return scalar("philox_seed", state.seed, at::kUInt64)
      .scalar("philox_offset", state.offset, at::kUInt64);
}

Launch& Launch::may_fault(const FaultKind& kind) {
  arguments_.check = check_for(kind);
  description_.may_fault = true;
  return *this;
}

Launch& Launch::require_full_subgroups() {
  description_.full_subgroups = true;
  return *this;
}

Launch& Launch::use_subgroups() {
  return tuning().use_subgroups ? require_full_subgroups() : *this;
}

const Kernel& Launch::compile(int64_t workgroup_size) {
  description_.workgroup_size = workgroup_size;
  return Kernel::compile(description_);
}

void Launch::launch(const Kernel& kernel, int64_t workgroups, Cost cost) const {
  if (recorder_ != nullptr) [[unlikely]] {
    record_launch(*recorder_, kernel, arguments_, workgroups, cost);
  } else {
    kernel.launch(arguments_, workgroups, cost);
  }
}

void Launch::run(int64_t threads) { run_workgroups(ceil_div(threads, kWorkgroupSize)); }

void Launch::run_workgroups(int64_t workgroups, int64_t workgroup_size) {
  if (workgroups > 0) {
    description_.large_index |= needs_64_bits(workgroups * workgroup_size);
    launch(compile(workgroup_size), workgroups);
  }
}

void Launch::run_workgroups(int64_t workgroups, int64_t workgroup_size, Work work) {
  if (workgroups == 0) {
    return;
  }
  description_.large_index |= needs_64_bits(workgroups * workgroup_size);
  const Cost cost{work.terms, guess_seconds(work)};
  const double limit = gpu::Device::time_limit();
  const bool is_one_round = workgroups <= 2 * paced_units();
  if (next_dispatch(workgroups, workgroups) == workgroups &&
      (is_one_round || cost.guessed_seconds <= limit / 8)) {
    const Kernel& kernel = compile(workgroup_size);
    if (is_one_round || cost.guessed_seconds * kernel.pace().slowdown <= limit / 2) {
      launch(kernel, workgroups, cost);
      return;
    }
  }
  launch_in_parts(
      index("first_workgroup", 0).compile(workgroup_size), workgroups,
      {cost.terms / workgroups, cost.guessed_seconds / static_cast<double>(workgroups)});
}

int64_t Launch::paced_units() const {
  return std::min<int64_t>(tuning().compute_units, capabilities().least_compute_units);
}

double Launch::guess_seconds(Work work) const {
  constexpr double kEmulatedTerm = 32;
  const bool emulates =
      c10::toRealValueType(description_.dtype) == at::kDouble && !capabilities().has_float64();
  const int64_t rate =
      static_cast<int64_t>(work.throughput) * tuning().terms_per_unit_and_second * paced_units();
  return static_cast<double>(work.terms) * (emulates ? kEmulatedTerm : 1) /
         static_cast<double>(rate);
}

void Launch::launch_in_parts(const Kernel& kernel, int64_t workgroups, Cost each) {
  const double limit = gpu::Device::time_limit();
  // The first long launch of a kernel starts with a short part, and waits to see how long it takes.
  bool probes = kernel.pace().samples == 0 && recorder_ == nullptr;
  for (int64_t& first = arguments_.values.back(); first < workgroups;) {
    // Two workgroups often run side by side on a unit.
    const int64_t round = 2 * paced_units();
    const double rounds =
        limit / (probes ? 16 : 2) /
        (static_cast<double>(round) * each.guessed_seconds * kernel.pace().slowdown);
    const auto most =
        static_cast<int64_t>(std::clamp(rounds, 1.0, static_cast<double>(workgroups)));
    const int64_t count = next_dispatch(workgroups - first, most * round);
    launch(kernel, count, {count * each.terms, static_cast<double>(count) * each.guessed_seconds});
    first += count;
    if (std::exchange(probes, false) && count == most * round && first < workgroups) {
      device_.await_paces();
    }
    // The later dispatches add to what the first has written.
    for (gpu::Access& access : arguments_.accesses) {
      access.use = std::min(access.use, gpu::Use::Update);
    }
  }
}

Launch& Launch::describe_elements(const View& like) {
  const bool channels_last = like.rank() > 2 && like.sizes[1] > 1 && like.strides[1] == 1;
  define("ELEMENT_RANK", like.rank());
  define("CHANNELS_FASTEST", static_cast<int64_t>(channels_last));
  return divisors("element_shape", like.sizes);
}

void Launch::run_over(const View& like, std::optional<Work> work) {
  describe_elements(like);
  if (work) {
    run_workgroups(ceil_div(like.numel(), kWorkgroupSize), kWorkgroupSize, *work);
  } else {
    run(like.numel());
  }
}

}  // namespace torch_vk
