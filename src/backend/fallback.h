#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/stack.h>

namespace torch_vk {

/// Runs the operator on the CPU, and replaces the arguments on the stack by its results.
void boxed_fallback(const c10::OperatorHandle& op, torch::jit::Stack* stack);
void run_on_cpu(const char* name, const char* overload, torch::jit::Stack& stack);

/// No fallback: for a sparse, quantized or nested tensor, whose kernel for the CPU only calls other
/// operators.
void run_cpu_kernel_on_device(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                              torch::jit::Stack* stack);

template <typename... Arguments>
[[gnu::noinline, gnu::cold]] torch::jit::Stack call_on_cpu(const char* name, const char* overload,
                                                           const Arguments&... arguments) {
  torch::jit::Stack stack{c10::IValue(arguments)...};
  run_on_cpu(name, overload, stack);
  return stack;
}

}  // namespace torch_vk
