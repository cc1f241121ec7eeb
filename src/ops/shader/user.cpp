// The launch behind torch.vk.compile_shader(), which writes the code and checks the arguments.

#include <torch/library.h>

#include "backend/launch.h"
#include "backend/operator_scope.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kOutsideTensor{FaultKind::Raises::IndexError,
                                   "index {value} is outside a tensor of {limit} elements"};

/// args.word holds the numbers, and then an address and a length for each input and each output.
void run_shader(const std::string& name, const std::string& code, bool uses_doubles,
                at::IntArrayRef numbers, at::TensorList inputs, at::TensorList outputs,
                int64_t threads, int64_t group_size) {
  const OperatorScope scope(Literal::interned(name).c_str(), {.same_device = true}, inputs,
                            outputs);
  Launch launch("shader/user.comp", at::kHalf);
  const int64_t largest = launch.capabilities().max_group_size;
  TORCH_CHECK_VALUE(group_size >= 1 && group_size <= largest, name,
                    ": group_size must be from 1 to ", largest, " on this device, but is ",
                    group_size);
  View::Extents words(numbers);
  for (const auto& [tensors, use] :
       {std::pair(inputs, gpu::Use::Read), std::pair(outputs, gpu::Use::Update)}) {
    for (const at::Tensor& tensor : tensors) {
      TORCH_CHECK(tensor.is_contiguous(), name, ": expected contiguous tensors");
      words.append({launch.reach(tensor, use), tensor.numel()});
    }
  }
  if (uses_doubles) {
    launch.scalar("enables_doubles", 0, at::kDouble);
  }
  // One workgroup at least, so that a launch of no threads compiles the kernel.
  launch.append_code(Literal::interned(code))
      .words("word", words)
      .index("threads", threads)
      .may_fault(kOutsideTensor)
      .run_groups(std::max<int64_t>(1, ceil_div(threads, group_size)), group_size);
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def(
      "run_shader(str name, str code, bool uses_doubles, int[] numbers, Tensor[] inputs, "
      "Tensor(a!)[] outputs, int threads, int group_size) -> ()",
      &run_shader);
}

}  // namespace
}  // namespace torch_vk::ops
