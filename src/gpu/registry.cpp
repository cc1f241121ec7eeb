#include "gpu/registry.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gpu/adapter.h"
#include "gpu/error.h"
#include "gpu/instance.h"
#include "gpu/system.h"

namespace torch_vk::gpu {
namespace {

/// A driver does not survive a fork, so one that was only asked about its devices is unloaded
/// again: PyTorch counts devices even in a program that computes on the CPU.
enum class Need : uint8_t { Presence, Capabilities, Driver };

struct Discovery {
  Need need;
  std::vector<Adapter> adapters;
  std::string failure;
  std::string rejected;
  /// Without it the adapters give only their capabilities.
  std::optional<Instance> instance;
};

#ifdef __APPLE__
constexpr bool kDriverUnloads = false;  // Metal stays attached to the process
#else
constexpr bool kDriverUnloads = true;
#endif

std::atomic<bool> forked{false};
std::array<std::atomic<Device*>, kMaxDevices> open_devices{};

Discovery discover(Need need) {
  try {
    Instance instance = create_instance();
    Discovery found{need};
    found.adapters = choose_adapters(*instance.handle, found.rejected);
    if (need == Need::Driver || !kDriverUnloads) {
      found.instance = std::move(instance);
      call_in_forked_children([] { forked = true; });
    }
    return found;
  } catch (const std::exception& error) {
    return {need, {}, error.what()};
  }
}

const Discovery& discovery(Need need) {
  // Never destroyed, since tensors may outlive static objects.
  static std::atomic<const Discovery*> latest = nullptr;
  static auto* const all = new std::deque<Discovery>;
  static std::mutex discovering;
  const auto is_enough = [need](const Discovery* found) {
    return found != nullptr && (found->need >= need || found->adapters.empty());
  };
  if (!is_enough(latest)) {
    const std::scoped_lock lock(discovering);
    if (!is_enough(latest)) {
      latest = &all->emplace_back(discover(need));
    }
  }
  return *latest;
}

const Adapter& adapter(int index, Need need) {
  const std::vector<Adapter>& adapters = discovery(need).adapters;
  if (adapters.empty()) {
    throw Error(why_unavailable());
  }
  if (index < 0 || index >= device_count()) {
    throw Error("Invalid device index vk:" + std::to_string(index) + "; the device count is " +
                std::to_string(device_count()));
  }
  return adapters[index];
}

/// Queued work must reach the driver before exit() destroys any of the driver's static objects,
/// some of which are younger than our atexit() handler. Only a thread's own objects go earlier.
bool drain_when_this_thread_ends() {
  struct Drainer {
    ~Drainer() { drain_devices(); }
  };
  thread_local const Drainer drainer;
  return true;
}

[[maybe_unused]] const bool kDrainsAtExit = drain_when_this_thread_ends();

}  // namespace

int device_count() noexcept {
  return static_cast<int>(discovery(Need::Capabilities).adapters.size());
}

std::string why_unavailable() {
  const Discovery& found = discovery(Need::Presence);
  return found.adapters.empty() ? "The \"vk\" device is not available: " + found.failure : "";
}

std::string rejected_devices() { return discovery(Need::Capabilities).rejected; }

const Capabilities& capabilities(int index) {
  const Device* open = opened_device(index);
  return open != nullptr ? open->capabilities() : adapter(index, Need::Capabilities).capabilities();
}

Device& device(int index) {
  if (Device* open = opened_device(index)) {
    return *open;
  }
  if (forked) {
    throw Error(
        "The \"vk\" device cannot be used in a forked process. Use the 'spawn' start method.");
  }
  const Adapter& chosen = adapter(index, Need::Driver);
  static std::mutex opening;
  const std::scoped_lock lock(opening);
  if (open_devices[index] == nullptr) {
    try {
      open_devices[index] = new Device(chosen, index);
    } catch (const vk::SystemError& error) {
      throw Error("the Vulkan driver failed to open " + chosen.capabilities().name + ": " +
                  error.what());
    }
    // For an exit from another thread than the one that loaded this library.
    std::atexit(drain_devices);
  }
  return *open_devices[index];
}

Device* opened_device(int index) noexcept {
  return forked || index < 0 || index >= kMaxDevices ? nullptr : open_devices[index].load();
}

bool in_forked_child() noexcept { return forked; }

void drain_devices() noexcept {
  for (int index = 0; index < kMaxDevices; ++index) {
    try {
      if (Device* open = opened_device(index)) {
        open->drain();
      }
    } catch (const std::exception& error) {
      std::cerr << "torch-vk: work on vk:" << index << " did not finish: " << error.what() << '\n';
    }
  }
}

uint64_t validation_message_count() { return count_validation_messages(); }

}  // namespace torch_vk::gpu
