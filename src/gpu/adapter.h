#pragma once

#include <optional>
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
  struct Heap {
    uint32_t index;
    uint64_t bytes;
  };

  explicit Adapter(vk::PhysicalDevice physical);

  /// Why the device cannot be used; empty if it can.
  const std::string& defect() const { return defect_; }
  const Capabilities& capabilities() const { return capabilities_; }
  vk::PhysicalDevice physical() const { return physical_; }
  uint32_t queue_family() const { return queue_family_; }

  /// Creates a logical device with every feature that the capabilities promise.
  vk::Device open() const;
  /// Those that tensors may take, the best first.
  const std::vector<Heap>& heaps() const { return heaps_; }
  /// How much more of one this process should take.
  uint64_t free_memory(const Heap& heap) const;

  bool is_moltenvk() const { return driver_ == vk::DriverId::eMoltenvk; }
  /// Whether a dispatch sees what the one before it wrote, without a barrier.
  bool runs_dispatches_in_turn() const { return runs_dispatches_in_turn_; }

 private:
  bool offers(const char* extension) const { return extensions_.contains(extension); }
  template <typename Features>
  Features features() const;
  template <typename Properties>
  Properties properties() const;

  std::string find_defect() const;
  void read_limits();
  void read_heaps();
  double share_of_budget() const;
  void read_subgroups();
  void read_arithmetic();
  void read_matrix_units();
  void choose_queue();
  void count_compute_units();

  vk::PhysicalDevice physical_;
  vk::PhysicalDeviceProperties basics_;
  std::set<std::string> extensions_;
  Capabilities capabilities_;
  std::string defect_;
  uint32_t queue_family_ = 0;
  std::vector<Heap> heaps_;
  std::optional<vk::DriverId> driver_;
  bool runs_dispatches_in_turn_ = false;
};

/// The devices to use, real GPUs first, honouring TORCH_VK_VISIBLE_DEVICES.
/// Throws an Error that gives the reasons when there is none, and otherwise adds them to
/// `rejected`.
std::vector<Adapter> choose_adapters(vk::Instance instance, std::string& rejected);

}  // namespace torch_vk::gpu
