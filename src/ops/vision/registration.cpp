// torchvision's operators, which it may define later or never. The kernels are boxed, since the C++
// signatures differ between its releases. The operators that are not here take the CPU route.

#include <ATen/autocast_mode.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <span>
#include <vector>

#include "backend/fallback.h"
#include "backend/operator_scope.h"
#include "ops/vision/operators.h"

namespace torch_vk::ops {
namespace {

using Stack = torch::jit::Stack;
using Values = c10::ArrayRef<c10::IValue>;

Stack unboxed_nms(Values values) {
  return {nms(values[0].toTensor(), values[1].toTensor(), values[2].toDouble())};
}

RoiSampling sampling_in(Values values) {
  return {values[2].toDouble(), values[values.size() - 2].toInt(), values.back().toBool()};
}

Stack unboxed_roi_align(Values values) {
  return {roi_align(values[0].toTensor(), values[1].toTensor(), values[3].toInt(),
                    values[4].toInt(), sampling_in(values))};
}

Stack unboxed_roi_align_backward(Values values) {
  return {roi_align_backward(
      values[0].toTensor(), values[1].toTensor(),
      {values[5].toInt(), values[6].toInt(), values[7].toInt(), values[8].toInt()},
      sampling_in(values))};
}

DeformableConvolution convolution_in(Values values) {
  return {.input = values[0].toTensor(),
          .weight = values[1].toTensor(),
          .offset = values[2].toTensor(),
          .mask = values[3].toTensor(),
          .bias = values[4].toTensor(),
          .stride = {values[5].toInt(), values[6].toInt()},
          .padding = {values[7].toInt(), values[8].toInt()},
          .dilation = {values[9].toInt(), values[10].toInt()},
          .groups = values[11].toInt(),
          .offset_groups = values[12].toInt(),
          .use_mask = values[13].toBool()};
}

Stack unboxed_deform_conv2d(Values values) { return {deform_conv2d(convolution_in(values))}; }

Stack unboxed_deform_conv2d_backward(Values values) {
  const auto [input, weight, offset, mask, bias] =
      deform_conv2d_backward(values[0].toTensor(), convolution_in(values.slice(1)));
  return {input, weight, offset, mask, bias};
}

template <Stack (*kernel)(Values), bool atomic = false>
void gated(const c10::OperatorHandle& op, Stack* stack) {
  const char* name = op.schema().name().c_str();
  const Values values = torch::jit::last(*stack, op.schema().arguments().size());
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& value : values) {
    if (value.isTensor()) {
      tensors.push_back(value.toTensor());
    }
  }
  const OperatorScope scope(name, {.same_device = true, .floating = true, .atomic = atomic},
                            at::ITensorListRef(tensors));
  if (scope.needs_cpu()) {
    run_on_cpu(name, "", *stack);
    return;
  }
  const Stack results = kernel(values);
  torch::jit::drop(*stack, values.size());
  stack->insert(stack->end(), results.begin(), results.end());
}

TORCH_LIBRARY_IMPL(torchvision, PrivateUse1, library) {
  using torch::CppFunction;
  library.impl("nms", CppFunction::makeFromBoxedFunction<&gated<unboxed_nms>>());
  library.impl("roi_align", CppFunction::makeFromBoxedFunction<&gated<unboxed_roi_align>>());
  library.impl("_roi_align_backward",
               CppFunction::makeFromBoxedFunction<&gated<unboxed_roi_align_backward, true>>());
  library.impl("deform_conv2d",
               CppFunction::makeFromBoxedFunction<&gated<unboxed_deform_conv2d>>());
  library.impl("_deform_conv2d_backward",
               CppFunction::makeFromBoxedFunction<&gated<unboxed_deform_conv2d_backward, true>>());
}

/// As on CUDA: computes in float32, and returns the first argument's dtype.
void in_full_precision(const c10::OperatorHandle& op, Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
  const size_t first = stack->size() - op.schema().arguments().size();
  const at::ScalarType dtype = (*stack)[first].toTensor().scalar_type();
  for (c10::IValue& value : std::span(*stack).subspan(first)) {
    if (value.isTensor()) {
      value = at::autocast::cached_cast(at::kFloat, value.toTensor(), c10::kPrivateUse1);
    }
  }
  op.callBoxed(stack);
  if (c10::IValue& result = (*stack)[first]; result.toTensor().is_floating_point()) {
    result = result.toTensor().to(dtype);
  }
}

TORCH_LIBRARY_IMPL(torchvision, AutocastPrivateUse1, library) {
  for (const char* name :
       {"deform_conv2d", "nms", "ps_roi_align", "ps_roi_pool", "roi_align", "roi_pool"}) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&in_full_precision>());
  }
}

}  // namespace
}  // namespace torch_vk::ops
