#include "gpu/fault_injection.h"

#include <atomic>
#include <map>
#include <string>
#include <type_traits>

#include "gpu/error.h"
#include "gpu/vulkan.h"

namespace torch_vk::gpu {
namespace {

using Dispatcher = std::remove_reference_t<decltype(VULKAN_HPP_DEFAULT_DISPATCHER)>;

template <auto Entry>
struct Saboteur;

/// Takes an entry's place in the table that all our Vulkan calls go through.
template <typename Result, typename... Arguments, Result (*Dispatcher::*Entry)(Arguments...)>
struct Saboteur<Entry> {
  static void arm(int32_t result, int64_t calls) {
    if (auto& entry = VULKAN_HPP_DEFAULT_DISPATCHER.*Entry; entry != &call) {
      original = std::exchange(entry, &call);
    }
    failure = result;
    remaining = calls;
  }

  static Result call(Arguments... arguments) {
    return remaining-- > 0 ? static_cast<Result>(failure) : original(arguments...);
  }

  static inline Result (*original)(Arguments...) = nullptr;
  static inline int32_t failure = 0;
  static inline std::atomic<int64_t> remaining = 0;
};

}  // namespace

void inject_failure(std::string_view function, int32_t result, int64_t calls) {
#define ENTRY(name)                          \
  {                                          \
    #name, &Saboteur<&Dispatcher::name>::arm \
  }
  const std::map<std::string_view, void (*)(int32_t, int64_t)> entries{
      ENTRY(vkAllocateCommandBuffers),
      ENTRY(vkAllocateMemory),
      ENTRY(vkBeginCommandBuffer),
      ENTRY(vkBindBufferMemory),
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
      ENTRY(vkGetPhysicalDeviceFeatures),
      ENTRY(vkGetPhysicalDeviceProperties),
      ENTRY(vkGetQueryPoolResults),
      ENTRY(vkGetSemaphoreCounterValue),
      ENTRY(vkMapMemory),
      ENTRY(vkQueueSubmit),
      ENTRY(vkQueueWaitIdle),
      ENTRY(vkWaitSemaphores),
  };
#undef ENTRY
  const auto entry = entries.find(function);
  if (entry == entries.end()) {
    throw Error("no failure can be injected into " + std::string(function));
  }
  entry->second(result, calls);
}

}  // namespace torch_vk::gpu
