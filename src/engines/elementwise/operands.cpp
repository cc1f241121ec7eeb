#include "engines/elementwise/operands.h"

#include <algorithm>
#include <array>

namespace torch_vk {
namespace {

constexpr std::array<Literal, 3> kOutputs = {"out0", "out1", "out2"};
constexpr std::array<Literal, 9> kInputs = {"in0", "in1", "in2", "in3", "in4",
                                            "in5", "in6", "in7", "in8"};

at::TensorIterator build(std::initializer_list<at::Tensor> outputs,
                         std::initializer_list<at::Tensor> inputs, bool is_reduction) {
  at::TensorIteratorConfig config;
  config.check_all_same_dtype(false).resize_outputs(false).is_reduction(is_reduction);
  config.allow_cpu_scalars(true).set_check_mem_overlap(!is_reduction);
  for (const at::Tensor& output : outputs) {
    config.add_owned_output(output);
  }
  for (const at::Tensor& input : inputs) {
    config.add_owned_const_input(input);
  }
  return config.build();
}

}  // namespace

View operand_view(const at::TensorIteratorBase& iter, int operand) {
  const at::TensorBase& tensor = iter.tensor_base(operand);
  check_on_device(tensor);
  View view;
  view.address = reinterpret_cast<gpu::Address>(iter.data_ptr(operand));
  view.dtype = tensor.scalar_type();
  view.conjugate = tensor.is_conj();
  view.negative = tensor.is_neg();
  view.sizes.assign(iter.shape().begin(), iter.shape().end());
  for (const int64_t bytes : iter.strides(operand)) {
    view.strides.push_back(bytes / tensor.element_size());
  }
  return view.rank() > 0 ? view : view.with_rank(1);
}

void bind_operands(Launch& launch, const at::TensorIteratorBase& iter,
                   at::ArrayRef<at::Scalar> scalars) {
  for (int output = 0; output < iter.noutputs(); ++output) {
    launch.result(kOutputs.at(output), operand_view(iter, output), Describe::Strides);
  }
  for (int input = 0; input < iter.ninputs(); ++input) {
    const int operand = iter.noutputs() + input;
    if (iter.is_cpu_scalar(operand)) {
      launch.constant(kInputs.at(input), iter.tensor(operand).item());
    } else {
      launch.input(kInputs.at(input), operand_view(iter, operand), Describe::Strides);
    }
  }
  for (size_t scalar = 0; scalar < scalars.size(); ++scalar) {
    launch.constant(kInputs.at(iter.ninputs() + scalar), scalars[scalar]);
  }
  launch.define("LAST_INPUT", std::max<int64_t>(0, iter.ninputs() + std::ssize(scalars) - 1));
}

bool has_wide_inputs(const at::TensorIteratorBase& iter, at::ScalarType dtype, int64_t dim) {
  if (iter.numel() < tuning().min_vectorized_elements || at::isComplexType(dtype) ||
      iter.shape()[dim] % kVectorWidth != 0) {
    return false;
  }
  for (int input = iter.noutputs(); input < iter.ntensors(); ++input) {
    if (iter.strides(input)[dim] != 0 &&
        !operand_view(iter, input).is_vectorizable(dim, kVectorWidth)) {
      return false;
    }
  }
  return true;
}

at::TensorIterator iterate(std::initializer_list<at::Tensor> outputs,
                           std::initializer_list<at::Tensor> inputs) {
  return build(outputs, inputs, /*is_reduction=*/false);
}

at::TensorIterator iterate_reduction(std::initializer_list<at::Tensor> outputs,
                                     std::initializer_list<at::Tensor> inputs) {
  return build(outputs, inputs, /*is_reduction=*/true);
}

}  // namespace torch_vk
