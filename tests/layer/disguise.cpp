#include "disguise.h"

#include <array>
#include <cstdlib>

namespace {

PFN_vkGetPhysicalDeviceFeatures2 next_features = nullptr;
PFN_vkGetPhysicalDeviceProperties2 next_properties = nullptr;
PFN_vkEnumerateDeviceExtensionProperties next_extensions = nullptr;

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
  if (auto* v11 = find_in_chain<VkPhysicalDeviceVulkan11Properties>(
          properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)) {
    v11->subgroupSize = 32;
  }
}

void get_basics(VkPhysicalDevice device, VkPhysicalDeviceProperties* basics) {
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  next_properties(device, &all);
  *basics = all.properties;
  basics->limits.maxComputeSharedMemorySize = 48 << 10;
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

}  // namespace

PFN_vkVoidFunction disguise(std::string_view function, PFN_vkVoidFunction original) {
  if (std::getenv("TORCH_VK_LAYER_DISGUISE") == nullptr) {
    return original;
  }
  if (function == "vkEnumerateDeviceExtensionProperties") {
    next_extensions = reinterpret_cast<PFN_vkEnumerateDeviceExtensionProperties>(original);
    return reinterpret_cast<PFN_vkVoidFunction>(&get_extensions);
  }
  if (function == "vkGetPhysicalDeviceFeatures2") {
    next_features = reinterpret_cast<PFN_vkGetPhysicalDeviceFeatures2>(original);
    return reinterpret_cast<PFN_vkVoidFunction>(&get_features);
  }
  if (function == "vkGetPhysicalDeviceProperties2") {
    next_properties = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(original);
    return reinterpret_cast<PFN_vkVoidFunction>(&get_properties);
  }
  if (function == "vkGetPhysicalDeviceProperties") {
    return reinterpret_cast<PFN_vkVoidFunction>(&get_basics);
  }
  if (function == "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR") {
    return reinterpret_cast<PFN_vkVoidFunction>(&get_matrices);
  }
  return original;
}
