#include "backend/generator.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>

#include <cstring>
#include <vector>

#include "kernel/current_device.h"
#include "kernel/recorder.h"

namespace torch_vk {
namespace {

/// What get_state() returns, little-endian. Users store it: a new layout needs a new version,
/// and the old ones must still load.
struct SavedState {
  static constexpr uint32_t kMagic = 0x68706b76;  // "vkph"
  static constexpr uint32_t kVersion = 1;

  uint32_t magic = kMagic;
  uint32_t version = kVersion;
  PhiloxState stream{};
};

class PhiloxGenerator final : public c10::GeneratorImpl {
 public:
  explicit PhiloxGenerator(c10::DeviceIndex index)
      : GeneratorImpl(vk_device(index), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

  static c10::DeviceType device_type() { return c10::kPrivateUse1; }

  PhiloxState advance() {
    return access([](PhiloxState& stream) { return PhiloxState{stream.seed, stream.offset++}; });
  }

  void set_current_seed(uint64_t seed) override {
    access([seed](PhiloxState& stream) { return stream = {seed, 0}; });
  }
  uint64_t current_seed() const override { return stream_.seed; }
  void set_offset(uint64_t offset) override {
    access([offset](PhiloxState& stream) { return stream = {stream.seed, offset}; });
  }
  uint64_t get_offset() const override { return stream_.offset; }

  uint64_t seed() override {
    const uint64_t chosen = c10::detail::getNonDeterministicRandom();
    set_current_seed(chosen);
    return chosen;
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const SavedState saved{.stream = access([](PhiloxState& stream) { return stream; })};
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof saved}, at::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &saved, sizeof saved);
    return bytes.getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    SavedState saved{.magic = 0};
    if (bytes.numel() == sizeof saved) {
      std::memcpy(&saved, bytes.data(), sizeof saved);
    }
    TORCH_CHECK(saved.magic == SavedState::kMagic, "This is not the state of a vk generator");
    TORCH_CHECK(saved.version == SavedState::kVersion, "This generator state has version ",
                saved.version, ", which needs a newer torch-vk");
    access([saved](PhiloxState& stream) { return stream = resolve_philox(saved.stream); });
  }

 private:
  /// Calls the function with the stream: now, or during a capture in each replay. So a replay also
  /// saves and restores states as an activation checkpoint does.
  template <typename Function>
  PhiloxState access(const Function& function) const {
    if (current_recorder() == nullptr) [[likely]] {
      return function(stream_);
    }
    const auto self =
        c10::intrusive_ptr<PhiloxGenerator>::reclaim_copy(const_cast<PhiloxGenerator*>(this));
    return defer_philox(stream_, [self, function] {
      const std::scoped_lock lock(self->mutex_);
      return function(self->stream_);
    });
  }

  PhiloxGenerator* clone_impl() const override {
    auto* copy = new PhiloxGenerator(device().index());
    copy->stream_ = stream_;
    return copy;
  }

  mutable PhiloxState stream_{c10::default_rng_seed_val, 0};
};

}  // namespace

at::Generator new_generator(c10::DeviceIndex index) {
  return at::make_generator<PhiloxGenerator>(index_or_current(index));
}

const at::Generator& default_generator(c10::DeviceIndex index) {
  static const auto* const generators = [] {
    auto* all = new std::vector<at::Generator>;
    for (c10::DeviceIndex device = 0; device < gpu::kMaxDevices; ++device) {
      all->emplace_back(new_generator(device)).seed();
    }
    return all;
  }();
  TORCH_CHECK(index < gpu::kMaxDevices, "Invalid device index vk:", +index);
  return (*generators)[index_or_current(index)];
}

PhiloxState next_philox_state(const std::optional<at::Generator>& generator) {
  auto* philox = at::get_generator_or_default<PhiloxGenerator>(generator, default_generator(-1));
  const std::scoped_lock lock(philox->mutex_);
  return philox->advance();
}

}  // namespace torch_vk
