// The functions of torch.fft let complex32 through on any device, but float16 only on a few that
// they know by name. So they get it as float32.

#include <ATen/core/dispatch/Dispatcher.h>

#include "generated/fft.h"

namespace torch_vk::ops {
namespace {

void transform_widened(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::vector<c10::Argument>& arguments = op.schema().arguments();
  c10::IValue& signal = torch::jit::peek(*stack, 0, arguments.size());
  const bool is_half = signal.toTensor().scalar_type() == at::kHalf;
  if (is_half) {
    signal = signal.toTensor().to(at::kFloat);
  }
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
  if (is_half && !arguments.back().is_out()) {
    const at::Tensor result = stack->back().toTensor();
    stack->back() = result.to(result.is_complex() ? at::kComplexHalf : at::kHalf);
  }
}

}  // namespace

torch::CppFunction taking_float16(std::string_view /*name*/) {
  return torch::CppFunction::makeFromBoxedFunction<&transform_widened>();
}

}  // namespace torch_vk::ops
