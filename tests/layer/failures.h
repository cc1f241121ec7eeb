#pragma once

#include <cstdint>

/// The next `calls` calls of a Vulkan function return the VkResult `result`, or do nothing if it
/// returns none. False if the layer does not know the function.
extern "C" __attribute__((visibility("default"))) bool inject_failure(const char* function,
                                                                      int32_t result,
                                                                      int64_t calls);

/// Calls of the function wait until this is called again with false. Gives how many are waiting.
/// With `on_return`, they wait once the driver has done its part.
extern "C" __attribute__((visibility("default"))) int32_t hold_calls(const char* function,
                                                                     bool hold, bool on_return);

extern "C" __attribute__((visibility("default"))) int64_t count_calls(const char* function);
