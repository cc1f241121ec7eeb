#include "disguise.h"

#include <array>
#include <cstdlib>
#include <cstring>

namespace {

constexpr VkDeviceSize kMebibyte = 1 << 20;

PFN_vkGetPhysicalDeviceFeatures2 next_features = nullptr;
PFN_vkGetPhysicalDeviceProperties2 next_properties = nullptr;
PFN_vkGetPhysicalDeviceMemoryProperties2 next_memory = nullptr;
PFN_vkEnumerateDeviceExtensionProperties next_extensions = nullptr;
PFN_vkAllocateMemory next_allocate = nullptr;
PFN_vkGetBufferMemoryRequirements next_requirements = nullptr;

bool plays(std::string_view part) {
  const char* chosen = std::getenv("TORCH_VK_LAYER_DISGUISE");
  return chosen != nullptr && part == chosen;
}

template <typename Structure>
Structure* find_in_chain(void* first, VkStructureType type) {
  auto* link = static_cast<VkBaseOutStructure*>(first);
  while (link != nullptr && link->sType != type) {
    link = link->pNext;
  }
  return reinterpret_cast<Structure*>(link);
}

VkResult get_extensions(VkPhysicalDevice device, const char* layer, uint32_t* count,
                        VkExtensionProperties* extensions) {
  const VkResult result = next_extensions(device, layer, count, extensions);
  if (extensions != nullptr) {
    extensions[*count] = {VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, 1};
  }
  ++*count;
  return result;
}

void get_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* features) {
  next_features(device, features);
  if (auto* bfloat16 = find_in_chain<VkPhysicalDeviceShaderBfloat16FeaturesKHR>(
          features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR)) {
    bfloat16->shaderBFloat16CooperativeMatrix = VK_TRUE;
  }
}

void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
  next_properties(device, properties);
  auto* v11 = find_in_chain<VkPhysicalDeviceVulkan11Properties>(
      properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  if (v11 != nullptr && plays("matrices")) {
    v11->subgroupSize = 32;
  }
  auto* v12 = find_in_chain<VkPhysicalDeviceVulkan12Properties>(
      properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  if (v12 != nullptr && plays("moltenvk")) {
    v12->driverID = VK_DRIVER_ID_MOLTENVK;
    std::memcpy(v12->driverInfo, "1.4.1", sizeof "1.4.1");
    v12->roundingModeIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  } else if (v12 != nullptr && plays("apu")) {
    v12->driverID = VK_DRIVER_ID_MESA_RADV;
    v12->roundingModeIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY;
  }
}

void get_basics(VkPhysicalDevice device, VkPhysicalDeviceProperties* basics) {
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  next_properties(device, &all);
  *basics = all.properties;
  basics->limits.maxComputeSharedMemorySize = 48 << 10;
  if (plays("slow")) {
    basics->limits.timestampPeriod *= 1e5F;
  }
}

VkResult get_matrices(VkPhysicalDevice /*device*/, uint32_t* count,
                      VkCooperativeMatrixPropertiesKHR* shapes) {
  constexpr std::array kElements{VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_BFLOAT16_KHR};
  *count = kElements.size();
  for (size_t i = 0; shapes != nullptr && i < kElements.size(); ++i) {
    VkCooperativeMatrixPropertiesKHR& shape = shapes[i];
    shape.MSize = shape.NSize = shape.KSize = 16;
    shape.AType = shape.BType = kElements.at(i);
    shape.CType = shape.ResultType = VK_COMPONENT_TYPE_FLOAT32_KHR;
    shape.scope = VK_SCOPE_SUBGROUP_KHR;
  }
  return VK_SUCCESS;
}

/// A Mac has 1 GiB, of which the budget is a quarter. An APU has two heaps, and the local one is
/// full.
void get_memory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties2* all) {
  next_memory(device, all);
  VkPhysicalDeviceMemoryProperties& memory = all->memoryProperties;
  memory.memoryHeaps[0].size = 1024 * kMebibyte;
  if (plays("apu")) {
    memory.memoryHeapCount = memory.memoryTypeCount = 2;
    memory.memoryHeaps[1] = {512 * kMebibyte, 0};
    memory.memoryTypes[1] = {memory.memoryTypes[0].propertyFlags, 1};
    memory.memoryTypes[1].propertyFlags &= ~VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    memory.memoryTypes[0].propertyFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  }
  if (auto* budget = find_in_chain<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
          all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT)) {
    budget->heapBudget[0] = budget->heapBudget[1] = 256 * kMebibyte;
    budget->heapUsage[0] = plays("apu") ? budget->heapBudget[0] : 0;
    budget->heapUsage[1] = 0;
  }
}

void get_heaps(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties* memory) {
  VkPhysicalDeviceMemoryProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  get_memory(device, &all);
  *memory = all.memoryProperties;
}

void get_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
  next_requirements(device, buffer, needs);
  needs->memoryTypeBits = 3;
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info,
                  const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  VkMemoryAllocateInfo real = *info;
  real.memoryTypeIndex = 0;
  return next_allocate(device, &real, allocator, memory);
}

}  // namespace

PFN_vkVoidFunction disguise(std::string_view function, PFN_vkVoidFunction original) {
  PFN_vkVoidFunction chosen = original;
  const auto replace = [&]<typename Function>(bool wanted, std::string_view name, Function own,
                                              Function* next = nullptr) {
    if (wanted && function == name) {
      chosen = reinterpret_cast<PFN_vkVoidFunction>(own);
      if (next != nullptr) {
        *next = reinterpret_cast<Function>(original);
      }
    }
  };
  const bool any = std::getenv("TORCH_VK_LAYER_DISGUISE") != nullptr;
  const bool matrices = plays("matrices");
  const bool heaps = plays("moltenvk") || plays("apu");
  replace(any, "vkGetPhysicalDeviceProperties2", &get_properties, &next_properties);
  replace(any, "vkGetPhysicalDeviceProperties", &get_basics);
  replace(matrices, "vkEnumerateDeviceExtensionProperties", &get_extensions, &next_extensions);
  replace(matrices, "vkGetPhysicalDeviceFeatures2", &get_features, &next_features);
  replace(matrices, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR", &get_matrices);
  replace(heaps, "vkGetPhysicalDeviceMemoryProperties2", &get_memory, &next_memory);
  replace(heaps, "vkGetPhysicalDeviceMemoryProperties", &get_heaps);
  replace(plays("apu"), "vkGetBufferMemoryRequirements", &get_requirements, &next_requirements);
  replace(plays("apu"), "vkAllocateMemory", &allocate, &next_allocate);
  return chosen;
}
