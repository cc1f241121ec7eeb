// A Vulkan layer that makes calls fail or wait. It serves one driver, whose functions all devices
// share.

#include "failures.h"

#include <vulkan/vk_layer.h>

#include <atomic>
#include <map>
#include <string_view>

#include "disguise.h"

namespace {

/// A place at which threads can be made to wait.
struct Gate {
  void pass() {
    ++waiting;
    held.wait(true);
    --waiting;
  }

  int32_t hold(bool holds) {
    held = holds;
    held.notify_all();
    return waiting;
  }

  std::atomic<bool> held = false;
  std::atomic<int32_t> waiting = 0;
};

struct Entry {
  PFN_vkVoidFunction replacement;
  std::atomic<PFN_vkVoidFunction> original = nullptr;
  std::atomic<int32_t> result = 0;
  std::atomic<int64_t> remaining = 0;
  std::atomic<int64_t> calls = 0;
  Gate before;
  Gate after;
};

template <typename Function, int kId>
struct Saboteur;

template <int kId, typename Result, typename... Arguments>
struct Saboteur<Result (*)(Arguments...), kId> {
  static Result call(Arguments... arguments) {
    ++entry.calls;
    entry.before.pass();
    struct PassOnReturn {
      ~PassOnReturn() { entry.after.pass(); }
    } const on_return;
    if (entry.remaining-- > 0) {
      return static_cast<Result>(entry.result.load());
    }
    return reinterpret_cast<Result (*)(Arguments...)>(entry.original.load())(arguments...);
  }

  static inline Entry entry{reinterpret_cast<PFN_vkVoidFunction>(&call)};
};

Entry* find_entry(std::string_view function) {
#define ENTRY(name)                               \
  {                                               \
    #name, &Saboteur<PFN_##name, __LINE__>::entry \
  }
  static const auto* const entries = new std::map<std::string_view, Entry*>{
      ENTRY(vkAllocateCommandBuffers),
      ENTRY(vkAllocateMemory),
      ENTRY(vkBindBufferMemory),
      ENTRY(vkCmdDispatch),
      ENTRY(vkCmdPipelineBarrier),
      ENTRY(vkCreateBuffer),
      ENTRY(vkCreateCommandPool),
      ENTRY(vkCreateComputePipelines),
      ENTRY(vkCreateDevice),
      ENTRY(vkCreatePipelineLayout),
      ENTRY(vkCreateQueryPool),
      ENTRY(vkCreateSemaphore),
      ENTRY(vkCreateShaderModule),
      ENTRY(vkEndCommandBuffer),
      ENTRY(vkGetFenceStatus),
      ENTRY(vkGetPhysicalDeviceFeatures),
      ENTRY(vkGetPhysicalDeviceProperties),
      ENTRY(vkGetSemaphoreCounterValue),
      ENTRY(vkMapMemory),
      ENTRY(vkQueueSubmit),
      ENTRY(vkWaitSemaphores),
  };
#undef ENTRY
  const auto found = entries->find(function);
  return found != entries->end() ? found->second : nullptr;
}

PFN_vkVoidFunction wrap(std::string_view function, PFN_vkVoidFunction original) {
  Entry* entry = find_entry(function);
  if (entry == nullptr || original == nullptr) {
    return original;
  }
  entry->original = original;
  return entry->replacement;
}

PFN_vkGetInstanceProcAddr next_instance_function = nullptr;
PFN_vkGetDeviceProcAddr next_device_function = nullptr;
VkInstance latest_instance = nullptr;

/// Takes this layer's link off the chain that the loader has put behind `info`.
template <typename Chain>
auto take_link(const void* info, VkStructureType type) {
  auto* chain = static_cast<Chain*>(const_cast<void*>(info));
  while (chain->sType != type || chain->function != VK_LAYER_LINK_INFO) {
    chain = const_cast<Chain*>(static_cast<const Chain*>(chain->pNext));
  }
  const auto link = *chain->u.pLayerInfo;
  chain->u.pLayerInfo = link.pNext;
  return link;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* instance) {
  next_instance_function = take_link<VkLayerInstanceCreateInfo>(
                               info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                               .pfnNextGetInstanceProcAddr;
  const PFN_vkVoidFunction create = next_instance_function(nullptr, "vkCreateInstance");
  const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(create)(info, allocator, instance);
  latest_instance = *instance;
  return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  next_device_function =
      take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
          .pfnNextGetDeviceProcAddr;
  const PFN_vkVoidFunction create = next_instance_function(latest_instance, "vkCreateDevice");
  return reinterpret_cast<PFN_vkCreateDevice>(create)(physical, info, allocator, device);
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
  if (std::string_view(name) == "vkGetDeviceProcAddr") {
    return reinterpret_cast<PFN_vkVoidFunction>(&device_function);
  }
  return wrap(name, disguise(name, next_device_function(device, name)));
}

PFN_vkVoidFunction instance_function(VkInstance instance, const char* name) {
  const std::string_view function = name;
  if (function == "vkGetInstanceProcAddr") {
    return reinterpret_cast<PFN_vkVoidFunction>(&instance_function);
  }
  if (function == "vkCreateInstance") {
    return reinterpret_cast<PFN_vkVoidFunction>(&create_instance);
  }
  if (function == "vkCreateDevice") {
    return wrap(function, reinterpret_cast<PFN_vkVoidFunction>(&create_device));
  }
  const PFN_vkVoidFunction next = disguise(function, next_instance_function(instance, name));
  return function.starts_with("vkGetPhysicalDevice") ? wrap(function, next) : next;
}

}  // namespace

bool inject_failure(const char* function, int32_t result, int64_t calls) {
  Entry* entry = find_entry(function);
  if (entry != nullptr) {
    entry->result = result;
    entry->remaining = calls;
  }
  return entry != nullptr;
}

int64_t count_calls(const char* function) { return find_entry(function)->calls; }

int32_t hold_calls(const char* function, bool hold, bool on_return) {
  Entry& entry = *find_entry(function);
  return (on_return ? entry.after : entry.before).hold(hold);
}

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* interface) {
  interface->loaderLayerInterfaceVersion = 2;
  interface->pfnGetInstanceProcAddr = &instance_function;
  interface->pfnGetDeviceProcAddr = &device_function;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
