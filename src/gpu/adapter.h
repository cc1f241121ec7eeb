#pragma once

#include <set>
#include <string>
#include <vector>

#include "gpu/capabilities.h"
#include "gpu/vulkan.h"

namespace torch_vk::gpu {

/// Memory that is as good for the host as for the device.
inline constexpr vk::MemoryPropertyFlags kSharedMemory =
    vk::MemoryPropertyFlagBits::eDeviceLocal | vk::MemoryPropertyFlagBits::eHostVisible |
    vk::MemoryPropertyFlagBits::eHostCoherent | vk::MemoryPropertyFlagBits::eHostCached;

/// A physical device: what it can do, and how to open it. All vendor knowledge lives here.
class Adapter {
 public:
  explicit Adapter(vk::PhysicalDevice physical);

  /// Why the device cannot be used; empty if it can.
  const std::string& defect() const { return defect_; }
  const Capabilities& capabilities() const { return capabilities_; }
  vk::PhysicalDevice physical() const { return physical_; }
  uint32_t queue_family() const { return queue_family_; }

  /// Creates a logical device with every feature that the capabilities promise.
  vk::Device open() const;
  /// How much more device memory the driver is willing to give this process.
  uint64_t free_memory() const;

 private:
  bool offers(const char* extension) const { return extensions_.contains(extension); }
  template <typename Features>
  Features features() const;
  template <typename Properties>
  Properties properties() const;

  std::string find_defect() const;
  void read_limits();
  void read_subgroups();
  void read_arithmetic();
  void read_matrix_units();
  void choose_queue();
  uint32_t count_compute_units() const;

  vk::PhysicalDevice physical_;
  vk::PhysicalDeviceProperties basics_;
  std::set<std::string> extensions_;
  Capabilities capabilities_;
  std::string defect_;
  uint32_t queue_family_ = 0;
  uint32_t heap_ = 0;
};

/// The devices to use, real GPUs first, honouring TORCH_VK_VISIBLE_DEVICES.
/// Throws an Error that gives the reasons when there is none.
std::vector<Adapter> choose_adapters(vk::Instance instance);

}  // namespace torch_vk::gpu
