// The layouts that vk lacks get an error that says what to do.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

namespace torch_vk {
namespace {

void refuse_sparse(const c10::OperatorHandle& op, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, op.schema().name(),
                              ": vk has no sparse tensors. Keep this one on the CPU, or call "
                              ".to_dense() before moving it. For a gradient, set sparse=False or "
                              "sparse_grad=False.");
}

void refuse_quantized(const c10::OperatorHandle& op, torch::jit::Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, op.schema().name(),
                              ": vk has no quantized tensors. Keep this one on the CPU, or call "
                              ".dequantize() before moving it.");
}

TORCH_LIBRARY_IMPL(_, SparsePrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&refuse_sparse>());
}
TORCH_LIBRARY_IMPL(_, SparseCsrPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&refuse_sparse>());
}
TORCH_LIBRARY_IMPL(_, QuantizedPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&refuse_quantized>());
}

}  // namespace
}  // namespace torch_vk
