// Lets torch.profiler read the device's clock before and after each operator and kernel.

#include <c10/util/ApproximateClock.h>
#include <torch/csrc/profiler/stubs/base.h>

#include "kernel/current_device.h"

namespace torch_vk {
namespace {

using torch::profiler::impl::ProfilerVoidEventStub;

struct Stamp {
  gpu::Device& device;
  gpu::Timer* timer = device.acquire_timer();

  explicit Stamp(gpu::Device& device) : device(device) { device.stamp(timer); }
  ~Stamp() { device.release_timer(timer); }
  Stamp(const Stamp&) = delete;
  Stamp& operator=(const Stamp&) = delete;
};

struct Stubs final : torch::profiler::impl::ProfilerStubs {
  void record(c10::DeviceIndex* device, ProfilerVoidEventStub* event,
              int64_t* cpu_ns) const override {
    if (device != nullptr) {
      *device = current_index();
    }
    if (cpu_ns != nullptr) {
      *cpu_ns = c10::getTime();
    }
    *event = std::make_shared<Stamp>(current_device());
  }

  /// In microseconds.
  float elapsed(const ProfilerVoidEventStub* first,
                const ProfilerVoidEventStub* second) const override {
    const auto& start = *static_cast<const Stamp*>(first->get());
    const auto& end = *static_cast<const Stamp*>(second->get());
    if (&start.device != &end.device) {
      return 0;
    }
    end.device.wait(end.device.flush());
    return static_cast<float>(1000 * end.device.milliseconds_between(start.timer, end.timer));
  }

  void onEachDevice(std::function<void(int)> action) const override { action(current_index()); }
  void synchronize() const override { current_device().wait(current_device().flush()); }
  bool enabled() const override { return true; }
  // These are for an external tool's timeline.
  void mark(const char* /*name*/) const override {}
  void rangePush(const char* /*name*/) const override {}
  void rangePop() const override {}
};

[[maybe_unused]] const bool profiler_registered = [] {
  torch::profiler::impl::registerPrivateUse1Methods(new Stubs);
  return true;
}();

}  // namespace
}  // namespace torch_vk
