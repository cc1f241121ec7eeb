// Runs the kernels that torch.compile generates; python/torch_vk/_inductor/ writes their text.

#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>
#include <torch/library.h>

#include <deque>
#include <mutex>
#include <shared_mutex>

#include "backend/operator_scope.h"
#include "engines/matrix/gemm.h"
#include "engines/reduce/team.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

/// How a kernel's threads are laid out. Python has the same numbers.
/// Columns are strided rows of which a thread takes several side by side.
enum class Mapping : uint8_t { Pointwise, Rows, StridedRows, Columns };

struct CompiledKernel {
  Source source;
  at::ScalarType dtype;
  Mapping mapping;
  /// The neighbours that a thread takes at once.
  int64_t lanes;
  /// The inputs come first.
  std::vector<Literal> tensors;
  size_t inputs;
  /// About as many instructions as it takes for an element.
  int64_t cost;
  /// Whether it may read what it writes.
  bool reads_outputs;
  FusedCode::Sources as_epilogue;
  std::optional<FaultKind> fault;
};

std::shared_mutex kernels_mutex;
/// They live for ever, as a fault that names one may.
std::deque<CompiledKernel>& compiled_kernels() {
  static auto* const all = new std::deque<CompiledKernel>;
  return *all;
}

const CompiledKernel& compiled_kernel(int64_t handle) {
  const std::shared_lock lock(kernels_mutex);
  return compiled_kernels().at(handle);
}

int64_t define_kernel(const std::string& name, const std::string& text, bool uses_doubles,
                      int64_t mapping, int64_t lanes, const std::vector<std::string>& tensors,
                      int64_t inputs, int64_t cost, bool reads_outputs, const std::string& fault,
                      bool is_index_error) {
  CompiledKernel kernel{{Literal::interned("ops/" + name), Literal::interned(text)},
                        uses_doubles ? at::kDouble : at::kFloat,
                        static_cast<Mapping>(mapping),
                        lanes,
                        {},
                        static_cast<size_t>(inputs),
                        cost,
                        reads_outputs,
                        {Literal::interned("ops/mm_" + name), text}};
  std::ranges::transform(tensors, std::back_inserter(kernel.tensors), Literal::interned);
  if (!fault.empty()) {
    using Raises = FaultKind::Raises;
    kernel.fault = {is_index_error ? Raises::IndexError : Raises::RuntimeError,
                    Literal::interned(fault).c_str()};
  }
  const std::scoped_lock lock(kernels_mutex);
  compiled_kernels().push_back(std::move(kernel));
  return std::ssize(compiled_kernels()) - 1;
}

/// Generated code has strides of its own, and may go on to the end of the storage.
View all_from(const at::Tensor& tensor) {
  const auto elements = static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize());
  return View(tensor).restride({std::max<int64_t>(elements - tensor.storage_offset(), 0)}, {1});
}

void bind_arguments(Launch& launch, const CompiledKernel& kernel, int64_t lanes,
                    at::TensorList tensors, at::IntArrayRef sizes, at::ArrayRef<double> numbers) {
  bool aligned = true;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const View view = all_from(tensors[i]);
    aligned &= view.address % (lanes * view.element_size()) == 0;
    i < kernel.inputs ? launch.input(kernel.tensors.at(i), view, Describe::Address)
                      : launch.output(kernel.tensors.at(i), view, Describe::Address);
  }
  for (size_t i = 0; i < numbers.size(); ++i) {
    launch.scalar(Literal::interned(c10::str("number", i)), numbers[i]);
  }
  if (kernel.fault) {
    launch.may_fault(*kernel.fault);
  }
  if (!kernel.reads_outputs) {
    launch.define("LOADS_ARE_CONSTANT", 1);
  }
  launch.define("LANES", lanes)
      .define("ALIGNED", static_cast<int64_t>(aligned))
      .indices("sizes", sizes);
}

/// A thread takes an element of `rows`, or a team reduces `length` elements for each.
void run_kernel(int64_t handle, at::TensorList tensors, int64_t rows, int64_t length,
                at::IntArrayRef sizes, at::ArrayRef<double> numbers) {
  const CompiledKernel& kernel = compiled_kernel(handle);
  const OperatorScope scope("torch.compile", {.same_device = true}, tensors);
  Launch launch(kernel.source, kernel.dtype);
  bind_arguments(launch, kernel, kernel.lanes, tensors, sizes, numbers);
  launch.index("rows", rows);
  if (kernel.mapping == Mapping::Pointwise) {
    launch.define("POINTWISE_MAIN", 1).run(rows / kernel.lanes);
    return;
  }
  const int64_t row_lanes = kernel.mapping == Mapping::Columns ? kernel.lanes : 1;
  const int64_t steps = length * row_lanes / kernel.lanes;
  const bool strided = kernel.mapping != Mapping::Rows;
  Teams teams(rows / row_lanes, steps, strided,
              strided ? tuning().team_elements_per_thread : tuning().compiled_row_share,
              kWorkgroupSize);
  teams.fill_device(steps);
  teams.bind(launch)
      .define("ROW_LANES", row_lanes)
      .index("row_length", length)
      .index("elements", rows * length)  // so that Index is wide enough
      .run_workgroups(teams.workgroups(), kWorkgroupSize, {rows * length});
}

bool is_plain_product(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right,
                      const std::optional<at::Tensor>& addend) {
  const auto fits = [&](const at::Tensor& x) { return x.dtype() == result.dtype() && !x.is_neg(); };
  return left.dim() == 2 && right.dim() == 2 && left.size(1) == right.size(0) && fits(left) &&
         fits(right) && fits(addend.value_or(left)) && result.is_contiguous() &&
         result.sizes() == at::IntArrayRef{left.size(0), right.size(1)} && left.numel() > 0;
}

/// Computes addend + left * right into the input at `position`, and runs a pointwise kernel on
/// that, in one launch where it can. Unless the product is to be kept, it may then never be stored.
void run_after_product(int64_t handle, at::TensorList tensors, at::IntArrayRef sizes,
                       at::ArrayRef<double> numbers, int64_t position, bool keeps,
                       const at::Tensor& left, const at::Tensor& right,
                       const std::optional<at::Tensor>& addend) {
  const CompiledKernel& kernel = compiled_kernel(handle);
  const OperatorScope scope("torch.compile", {.same_device = true}, tensors, left, right, addend);
  at::Tensor result = tensors.at(position);
  if (kernel.cost <= tuning().epilogue_max_cost && is_plain_product(result, left, right, addend)) {
    const auto bind = [&](Launch& launch) {
      bind_arguments(launch.define("PRODUCT", position), kernel, /*lanes=*/4, tensors, sizes,
                     numbers);
    };
    const FusedCode code{kernel.as_epilogue, bind, View(result).address, keeps};
    const Gemm product{
        .a = View(left).with_rank(3),
        .b = View(right).with_rank(3).transpose(1, 2),
        .epilogue = {.result = View(result).with_rank(3),
                     .addend = addend ? View(*addend).expand(result.sizes()).with_rank(3) : View(),
                     .fused = &code},
        .allow_bf16x3 = allows_bf16x3(left.scalar_type(), at::Float32Op::MATMUL)};
    if (can_fuse(product)) {
      gemm(product);
      return;
    }
  }
  addend ? at::addmm_out(result, *addend, left, right) : at::mm_out(result, left, right);
  run_kernel(handle, tensors, result.numel(), 1, sizes, numbers);
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("define_kernel", &define_kernel);
  library.def(
      "run_kernel(int handle, Tensor(a!)[] tensors, int rows, int length, int[] sizes, "
      "float[] numbers) -> ()",
      &run_kernel);
  library.def(
      "run_after_product(int handle, Tensor(a!)[] tensors, int[] sizes, float[] numbers, "
      "int position, bool keeps, Tensor left, Tensor right, Tensor? addend) -> ()",
      &run_after_product);
}

}  // namespace
}  // namespace torch_vk::ops
