#include "ops/rnn/unfused.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/_thnn_fused_gru_cell_ops.h>
#include <ATen/ops/_thnn_fused_lstm_cell_ops.h>

#include "backend/argument_checks.h"
#include "generated/rnn.h"
#include "gpu/registry.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

using OptionalTensor = std::optional<at::Tensor>;

/// [gate, batch, hidden unit]
at::Tensor split_gates(const at::Tensor& gates, const OptionalTensor& bias, const at::Tensor& state,
                       int64_t count) {
  check_shape("gates", gates, {state.size(0), count * state.size(1)});
  const at::Tensor sums = bias && bias->defined() ? gates + *bias : gates;
  return sums.unflatten(1, {count, state.size(1)}).transpose(0, 1);
}

bool has_tangent(const OptionalTensor& tensor) {
  return tensor && tensor->defined() && tensor->_fw_grad(/*level=*/0).defined();
}

template <typename Fused, auto unfused>
auto choose_cell(c10::DispatchKeySet keys, const at::Tensor& input_gates,
                 const at::Tensor& hidden_gates, const at::Tensor& state,
                 const OptionalTensor& input_bias, const OptionalTensor& hidden_bias) {
  if (!has_fused_cell(state) || has_tangent(input_gates) || has_tangent(hidden_gates) ||
      has_tangent(state) || has_tangent(input_bias) || has_tangent(hidden_bias)) {
    return unfused(input_gates, hidden_gates, state, input_bias, hidden_bias);
  }
  // Ours has displaced PyTorch's autograd kernel under the device's key, but not under this one.
  const c10::DispatchKeySet other =
      (keys & c10::after_autograd_keyset).add(c10::DispatchKey::AutogradOther);
  return Fused::redispatch(other, input_gates, hidden_gates, state, input_bias, hidden_bias);
}

}  // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor> _thnn_fused_lstm_cell_autograd(
    c10::DispatchKeySet keys, const at::Tensor& input_gates, const at::Tensor& hidden_gates,
    const at::Tensor& cx, const OptionalTensor& input_bias, const OptionalTensor& hidden_bias) {
  return choose_cell<at::_ops::_thnn_fused_lstm_cell, unfused_lstm_cell>(
      keys, input_gates, hidden_gates, cx, input_bias, hidden_bias);
}

std::tuple<at::Tensor, at::Tensor> _thnn_fused_gru_cell_autograd(
    c10::DispatchKeySet keys, const at::Tensor& input_gates, const at::Tensor& hidden_gates,
    const at::Tensor& hx, const OptionalTensor& input_bias, const OptionalTensor& hidden_bias) {
  return choose_cell<at::_ops::_thnn_fused_gru_cell, unfused_gru_cell>(
      keys, input_gates, hidden_gates, hx, input_bias, hidden_bias);
}

bool has_fused_cell(const at::Tensor& state) {
  return state.is_privateuseone() && !state.is_complex() && is_computable(state.scalar_type());
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> unfused_lstm_cell(
    const at::Tensor& input_gates, const at::Tensor& hidden_gates, const at::Tensor& cx,
    const OptionalTensor& input_bias, const OptionalTensor& hidden_bias) {
  const at::Tensor gates =
      split_gates(input_gates, input_bias, cx, 4) + split_gates(hidden_gates, hidden_bias, cx, 4);
  const at::Tensor cy = gates[1].sigmoid() * cx + gates[0].sigmoid() * gates[2].tanh();
  return {gates[3].sigmoid() * cy.tanh(), cy, cx.new_empty({0})};
}

std::tuple<at::Tensor, at::Tensor> unfused_gru_cell(const at::Tensor& input_gates,
                                                    const at::Tensor& hidden_gates,
                                                    const at::Tensor& hx,
                                                    const OptionalTensor& input_bias,
                                                    const OptionalTensor& hidden_bias) {
  const at::Tensor from_input = split_gates(input_gates, input_bias, hx, 3);
  const at::Tensor from_hidden = split_gates(hidden_gates, hidden_bias, hx, 3);
  const at::Tensor reset = (from_input[0] + from_hidden[0]).sigmoid();
  const at::Tensor update = (from_input[1] + from_hidden[1]).sigmoid();
  const at::Tensor candidate = (from_input[2] + reset * from_hidden[2]).tanh();
  return {candidate + update * (hx - candidate), hx.new_empty({0})};
}

}  // namespace torch_vk::ops
