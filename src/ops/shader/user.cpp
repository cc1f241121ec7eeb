// The kernels of torch.vk.compile_shader(), which writes their code and checks their arguments.

#include <torch/library.h>

#include <mutex>
#include <vector>

#include "backend/operator_scope.h"
#include "gpu/error.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kOutsideTensor{FaultKind::Raises::IndexError,
                                   "index {value} is outside a tensor of {limit} elements"};

struct Shader {
  Source source;
  bool uses_doubles;

  bool operator==(const Shader&) const = default;

  Launch start() const {
    Launch launch(source, at::kHalf);
    if (uses_doubles) {
      launch.scalar("enables_doubles", 0, at::kDouble);
    }
    launch.include("ops/shader/user.glsl").may_fault(kOutsideTensor);
    return launch;
  }
};

std::mutex shaders_mutex;
std::vector<Shader> shaders;

Shader shader_of(int64_t handle) {
  const std::scoped_lock lock(shaders_mutex);
  return shaders.at(handle);
}

/// Gives a handle. Or else -1, and the file, line and message of the first error.
std::tuple<int64_t, std::string, int64_t, std::string> compile_shader(const std::string& name,
                                                                      const std::string& code,
                                                                      bool uses_doubles,
                                                                      int64_t words) {
  const Shader shader{{Literal::interned(name), Literal::interned(code)}, uses_doubles};
  const OperatorScope scope(shader.source.name.c_str(), {});
  try {
    shader.start().words("word", View::Extents(words)).index("threads", 0).compile().wait();
  } catch (const gpu::CompileError& error) {
    return {-1, error.cause.file, error.cause.line, error.cause.message};
  }
  const std::scoped_lock lock(shaders_mutex);
  const int64_t handle = std::ranges::find(shaders, shader) - shaders.begin();
  if (handle == std::ssize(shaders)) {
    shaders.push_back(shader);
  }
  return {handle, "", 0, ""};
}

/// args.word holds the numbers, and then an address and a length for each input and each output.
void run_shader(int64_t handle, at::IntArrayRef numbers, at::TensorList inputs,
                at::TensorList outputs, int64_t threads, int64_t group_size) {
  const Shader shader = shader_of(handle);
  const char* name = shader.source.name.c_str();
  const OperatorScope scope(name, {.same_device = true}, inputs, outputs);
  Launch launch = shader.start();
  const int64_t largest = launch.capabilities().max_workgroup_size;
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
  launch.words("word", words)
      .index("threads", threads)
      .run_workgroups(ceil_div(threads, group_size), group_size);
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("compile_shader", &compile_shader);
  library.def(
      "run_shader(int handle, int[] numbers, Tensor[] inputs, Tensor(a!)[] outputs, int threads, "
      "int group_size) -> ()",
      &run_shader);
}

}  // namespace
}  // namespace torch_vk::ops
