#pragma once

#include <ATen/core/Tensor.h>

#include <bitset>
#include <vector>

namespace torch_vk::ops {

/// How the input and the output hold their sequences.
struct SequenceLayout {
  bool batch_first = false;
  /// Of a packed sequence: contiguous, on the host, and never changed.
  at::Tensor batch_sizes;

  bool is_packed() const { return batch_sizes.defined(); }
};

/// One layer of an LSTM or a GRU, in one or both directions, over a whole sequence.
struct RecurrentLayer {
  enum Parameter : uint8_t { InputWeight, HiddenWeight, InputBias, HiddenBias };
  static constexpr size_t kMostTensors = 11;

  /// `tensors` are the input, the hidden state, an LSTM's memory, and each direction's parameters.
  /// They must fit each other and not be empty.
  RecurrentLayer(at::TensorList tensors, SequenceLayout layout);

  bool is_lstm() const { return states == 2; }
  bool has_bias() const { return parameters > InputBias; }
  /// Where a parameter is among the tensors.
  size_t position(int64_t direction, Parameter parameter) const {
    return 1 + states + direction * parameters + parameter;
  }

  at::TensorList tensors;
  SequenceLayout layout;
  at::ScalarType dtype;
  int64_t steps;
  int64_t batch;
  int64_t features;
  int64_t directions;
  int64_t hidden;
  int64_t states;
  int64_t gates;
  int64_t parameters;  ///< of each direction
};

/// The output, the final states and, if `saves`, a workspace for the backward pass.
std::vector<at::Tensor> run_layer(const RecurrentLayer& layer, bool saves);

/// From the gradients of the output and the final states, which may be undefined, to those of the
/// layer's tensors. The ones that are not wanted may be left undefined.
std::vector<at::Tensor> run_layer_backward(const RecurrentLayer& layer, const at::Tensor& workspace,
                                           at::TensorList grads,
                                           std::bitset<RecurrentLayer::kMostTensors> wanted);

}  // namespace torch_vk::ops
