#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>
#include <tuple>

#include "gpu/adapter.h"
#include "gpu/address.h"
#include "gpu/error.h"

namespace torch_vk::gpu {
namespace {

/// The same for a GPU under each of its drivers.
std::array<uint8_t, vk::UuidSize> identity_of(const Adapter& adapter) {
  using Identity = vk::PhysicalDeviceIDProperties;
  const auto chain = adapter.physical().getProperties2<vk::PhysicalDeviceProperties2, Identity>();
  constexpr uint32_t kApple = 0x106b;
  if (chain.get().properties.vendorID == kApple) {
    return {0xff};  // a Mac has one such GPU, whatever each driver calls it
  }
  return chain.get<Identity>().deviceUUID;
}

/// The usable devices: discrete GPUs, integrated ones, then software. Each appears once, under a
/// driver that preserves NaN if there is one, and then under MoltenVK, whose translation we check.
std::vector<Adapter> usable_adapters(vk::Instance instance, std::string& defects) {
  std::vector<Adapter> usable;
  for (const vk::PhysicalDevice physical : instance.enumeratePhysicalDevices()) {
    Adapter adapter(physical);
    if (adapter.defect().empty()) {
      usable.push_back(std::move(adapter));
    } else {
      defects += " " + adapter.capabilities().name + ": " + adapter.defect() + ".";
    }
  }
  if (usable.empty()) {
    throw Error("no Vulkan device is usable." + defects);
  }
  std::ranges::stable_sort(usable, {}, [](const Adapter& adapter) {
    const Capabilities& device = adapter.capabilities();
    return std::tuple(device.software, device.unified_memory, !device.float32_preserves_nan,
                      !adapter.is_moltenvk());
  });
  std::set<std::array<uint8_t, vk::UuidSize>> seen;
  std::erase_if(usable,
                [&](const Adapter& adapter) { return !seen.insert(identity_of(adapter)).second; });
  return usable;
}

std::vector<Adapter> listed_adapters(const std::vector<Adapter>& usable, const std::string& list) {
  std::vector<Adapter> listed;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries >> std::ws, entry, ',');) {
    size_t index = 0;
    const char* end = entry.data() + entry.size();
    const auto [rest, error] = std::from_chars(entry.data(), end, index);
    if (error != std::errc() || rest != end || index >= usable.size()) {
      throw Error("TORCH_VK_VISIBLE_DEVICES holds '" + entry + "', but takes numbers below " +
                  std::to_string(usable.size()) + ", separated by commas.");
    }
    listed.push_back(usable[index]);
  }
  if (listed.empty()) {
    throw Error("TORCH_VK_VISIBLE_DEVICES is empty, which hides every device.");
  }
  return listed;
}

}  // namespace

std::vector<Adapter> choose_adapters(vk::Instance instance, std::string& rejected) {
  std::vector<Adapter> adapters = usable_adapters(instance, rejected);
  if (const char* list = std::getenv("TORCH_VK_VISIBLE_DEVICES")) {
    adapters = listed_adapters(adapters, list);
  } else if (!adapters.front().capabilities().software) {
    std::erase_if(adapters, [](const Adapter& adapter) { return adapter.capabilities().software; });
  }
  if (adapters.size() > kMaxDevices) {
    adapters.erase(adapters.begin() + kMaxDevices, adapters.end());
  }
  return adapters;
}

}  // namespace torch_vk::gpu
