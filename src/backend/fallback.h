#pragma once

#include <ATen/core/stack.h>

#include <map>
#include <string>

namespace torch_vk {

/// Every computation on the CPU reports here, before its results reach the device.
/// Counts it and, as TORCH_VK_FALLBACK says, warns the first time or throws.
void count_fallback(const std::string& operator_name);

std::map<std::string, int64_t> fallback_counts();

/// Runs the operator on the CPU, and replaces the arguments on the stack by its results.
void run_on_cpu(const char* name, const char* overload, torch::jit::Stack& stack);

template <typename... Arguments>
[[gnu::noinline, gnu::cold]] torch::jit::Stack call_on_cpu(const char* name, const char* overload,
                                                           const Arguments&... arguments) {
  torch::jit::Stack stack{c10::IValue(arguments)...};
  run_on_cpu(name, overload, stack);
  return stack;
}

}  // namespace torch_vk
