#include "kernel/recorded_launch.h"

#include <vector>

#include "kernel/backward_pass.h"
#include "kernel/current_device.h"
#include "kernel/fault.h"
#include "kernel/philox.h"

namespace torch_vk {
namespace {

struct RecordedLaunch {
  /// Which of the values is which of the addresses.
  struct Slot {
    size_t value;
    size_t address;
  };

  const Kernel* kernel;
  Arguments recorded;
  int64_t workgroups;
  Cost cost;
  std::vector<Slot> slots;

  void operator()(Recorder::Addresses addresses) const {
    Arguments arguments{recorded.values, recorded.accesses, recorded.check};
    const gpu::Device& device = current_device();
    for (const Slot& slot : slots) {
      arguments.values[slot.value] =
          static_cast<int64_t>(device.kernel_address(addresses[slot.address]));
    }
    for (size_t i = 0; i < addresses.size(); ++i) {
      arguments.accesses[i].begin += addresses[i] - recorded.addresses[i];
      arguments.accesses[i].end += addresses[i] - recorded.addresses[i];
    }
    if (recorded.philox) {
      int64_t* words = &arguments.values[*recorded.philox];
      const PhiloxState state =
          resolve_philox({static_cast<uint64_t>(words[0]), static_cast<uint64_t>(words[1])});
      words[0] = static_cast<int64_t>(state.seed);
      words[1] = static_cast<int64_t>(state.offset);
    }
    if (arguments.check) {
      arguments.check->owner = calling_thread();
    }
    kernel->launch(arguments, workgroups, cost);
  }
};

}  // namespace

void record_launch(Recorder& recorder, const Kernel& kernel, const Arguments& arguments,
                   int64_t workgroups, Cost cost) {
  if (starts_backward_pass()) {
    recorder.record({}, [](Recorder::Addresses) { current_device().submit_checks(); });
  }
  RecordedLaunch launch{&kernel, arguments, workgroups, cost};
  for (size_t value = 0; value < arguments.values.size(); ++value) {
    if (const size_t address =
            static_cast<size_t>(arguments.values[value]) - address_placeholder(0);
        address < arguments.addresses.size()) {
      launch.slots.push_back({value, address});
    }
  }
  recorder.record({arguments.addresses.data(), arguments.addresses.size()}, std::move(launch));
}

}  // namespace torch_vk
