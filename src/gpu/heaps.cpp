// Which memory tensors may take, and how much of it.

#include <algorithm>

#include "gpu/adapter.h"

namespace torch_vk::gpu {
namespace {

using Budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT;

Budget budget_of(vk::PhysicalDevice physical) {
  return physical.getMemoryProperties2<vk::PhysicalDeviceMemoryProperties2, Budget>().get<Budget>();
}

}  // namespace

void Adapter::read_heaps() {
  const auto memory = physical_.getMemoryProperties();
  uint32_t main = 0;
  for (uint32_t heap = 0; heap < memory.memoryHeapCount; ++heap) {
    const auto& [size, flags] = memory.memoryHeaps[heap];
    if ((flags & vk::MemoryHeapFlagBits::eDeviceLocal) && size > capabilities_.memory_bytes) {
      capabilities_.memory_bytes = size;
      main = heap;
    }
  }
  heaps_ = {{main, capabilities_.memory_bytes}};
  for (uint32_t type = 0; capabilities_.unified_memory && type < memory.memoryTypeCount; ++type) {
    const auto& [flags, heap] = memory.memoryTypes[type];
    capabilities_.maps_tensors |= heap == main && (flags & kSharedMemory) == kSharedMemory;
  }
  // On AMD's APUs all heaps are the same memory, of which the driver calls only a part local.
  for (uint32_t heap = 0; heap < memory.memoryHeapCount; ++heap) {
    if (heap != main && capabilities_.unified_memory && !capabilities_.maps_tensors) {
      heaps_.push_back({heap, memory.memoryHeaps[heap].size});
      capabilities_.memory_bytes += heaps_.back().bytes;
    }
  }
  // Metal's working set is well below a Mac's memory.
  const bool has_working_set = is_moltenvk() && offers(vk::EXTMemoryBudgetExtensionName);
  capabilities_.recommended_bytes =
      has_working_set ? budget_of(physical_).heapBudget[main] : capabilities_.memory_bytes;
}

double Adapter::share_of_budget() const {
  if (!capabilities_.unified_memory || driver_ == vk::DriverId::eIntelOpenSourceMESA) {
    return 1;  // Intel's leaves the system a tenth by itself.
  }
  return is_moltenvk() ? 1.7 : 0.9;  // The first is what PyTorch allows MPS.
}

uint64_t Adapter::free_memory(const Heap& heap) const {
  if (!offers(vk::EXTMemoryBudgetExtensionName)) {
    return heap.bytes;
  }
  const Budget budget = budget_of(physical_);
  const double share = share_of_budget() * static_cast<double>(budget.heapBudget[heap.index]);
  const uint64_t allowed = std::min(static_cast<uint64_t>(share), heap.bytes);
  return allowed - std::min(allowed, budget.heapUsage[heap.index]);
}

}  // namespace torch_vk::gpu
