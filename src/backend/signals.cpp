// Lets Ctrl-C end a long wait. The Python package implements run_signal_handlers as a function that
// does nothing: entering the interpreter runs the handlers, and PyTorch carries their exceptions.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "gpu/device.h"

namespace torch_vk {
namespace {

thread_local bool handles_signals = false;

void run_signal_handlers() {
  if (handles_signals) {
    static const c10::OperatorHandle op =
        c10::Dispatcher::singleton().findSchemaOrThrow("torch_vk::run_signal_handlers", "");
    torch::jit::Stack stack;
    op.callBoxedForDispatchKey(c10::DispatchKey::CPU, stack);
  }
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("run_signal_handlers() -> ()");
  library.def("handle_signals_in_this_thread", [](bool handles) {
    handles_signals = handles;
    gpu::Device::set_wait_hook(run_signal_handlers);
  });
}

}  // namespace
}  // namespace torch_vk
