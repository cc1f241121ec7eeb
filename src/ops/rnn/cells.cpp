// One step of an LSTM or a GRU, after its two matrix products. Tensors are [batch, features], and
// the gates lie side by side along the features.

#include "backend/allocator.h"
#include "generated/rnn.h"
#include "kernel/launch.h"
#include "ops/rnn/unfused.h"

namespace torch_vk::ops {
namespace {

using OptionalTensor = std::optional<at::Tensor>;

constexpr int64_t kLstmGates = 4;
constexpr int64_t kGruGates = 3;
constexpr int64_t kGruSavedValues = 5;

/// The batch size, hidden size and dtype of a step, taken from its state.
class Cell {
 public:
  explicit Cell(const at::Tensor& state) : state_(state) {
    TORCH_CHECK(state_.rank() == 2, "Expected a 2-dimensional state, but got ", state.sizes());
    TORCH_CHECK_NOT_IMPLEMENTED(state.is_floating_point(), "RNN cells need floating-point tensors");
  }

  /// A matrix with `blocks` values for each hidden unit, or an undefined one.
  View matrix(const View& tensor, int64_t blocks) const {
    return checked(tensor, {state_.sizes[0], blocks * state_.sizes[1]});
  }
  View bias(const View& tensor, int64_t blocks) const {
    return checked(tensor, {blocks * state_.sizes[1]});
  }
  at::Tensor allocate(int64_t blocks) const {
    return allocate_tensor({state_.sizes[0], blocks * state_.sizes[1]}, state_.dtype);
  }

  Launch forward(Source kernel, int64_t gates, const at::Tensor& input_gates,
                 const at::Tensor& hidden_gates, const OptionalTensor& input_bias,
                 const OptionalTensor& hidden_bias) const {
    Launch launch(kernel, state_.dtype);
    launch.input("state", state_)
        .input("input_gates", matrix(input_gates, gates), Describe::Strides)
        .input("hidden_gates", matrix(hidden_gates, gates), Describe::Strides)
        .input("input_bias", bias(input_bias, gates), Describe::Strides)
        .input("hidden_bias", bias(hidden_bias, gates), Describe::Strides);
    return launch;
  }

 private:
  View checked(const View& tensor, at::IntArrayRef sizes) const {
    TORCH_CHECK(!tensor.defined() ||
                    (sizes == at::IntArrayRef(tensor.sizes) && tensor.dtype == state_.dtype),
                "Expected a ", state_.dtype, " tensor of size ", sizes, " in an RNN cell, but got ",
                tensor.dtype, " and ", at::IntArrayRef(tensor.sizes));
    return tensor;
  }

  View state_;
};

at::Tensor bias_gradient(const at::Tensor& grad_gates, bool has_bias) {
  return has_bias ? grad_gates.sum(0) : at::Tensor();
}

}  // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor> _thnn_fused_lstm_cell(
    const at::Tensor& input_gates, const at::Tensor& hidden_gates, const at::Tensor& cx,
    const OptionalTensor& input_bias, const OptionalTensor& hidden_bias) {
  if (!has_fused_cell(cx)) {
    return unfused_lstm_cell(input_gates, hidden_gates, cx, input_bias, hidden_bias);
  }
  const Cell cell(cx);
  const at::Tensor hy = cell.allocate(1);
  const at::Tensor cy = cell.allocate(1);
  const at::Tensor saved = cell.allocate(kLstmGates);
  cell.forward("ops/rnn/lstm.comp", kLstmGates, input_gates, hidden_gates, input_bias, hidden_bias)
      .output("hy", hy, Describe::Strides)
      .output("cy", cy, Describe::Strides)
      .output("saved", saved, Describe::Strides)
      .run_over(cx);
  return {hy, cy, saved};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> _thnn_fused_lstm_cell_backward_impl(
    const OptionalTensor& grad_hy, const OptionalTensor& grad_cy, const at::Tensor& cx,
    const at::Tensor& cy, const at::Tensor& workspace, bool has_bias) {
  const Cell cell(cx);
  const at::Tensor grad_gates = cell.allocate(kLstmGates);
  const at::Tensor grad_cx = cell.allocate(1);
  Launch("ops/rnn/lstm_backward.comp", cx.scalar_type())
      .input("state", cx)
      .input("grad_hy", cell.matrix(grad_hy, 1), Describe::Strides)
      .input("grad_cy", cell.matrix(grad_cy, 1), Describe::Strides)
      .input("cy", cell.matrix(cy, 1), Describe::Strides)
      .input("saved", cell.matrix(workspace, kLstmGates), Describe::Strides)
      .output("grad_gates", grad_gates, Describe::Strides)
      .output("grad_cx", grad_cx, Describe::Strides)
      .run_over(cx);
  return {grad_gates, grad_cx, bias_gradient(grad_gates, has_bias)};
}

std::tuple<at::Tensor, at::Tensor> _thnn_fused_gru_cell(const at::Tensor& input_gates,
                                                        const at::Tensor& hidden_gates,
                                                        const at::Tensor& hx,
                                                        const OptionalTensor& input_bias,
                                                        const OptionalTensor& hidden_bias) {
  if (!has_fused_cell(hx)) {
    return unfused_gru_cell(input_gates, hidden_gates, hx, input_bias, hidden_bias);
  }
  const Cell cell(hx);
  const at::Tensor hy = cell.allocate(1);
  const at::Tensor saved = cell.allocate(kGruSavedValues);
  cell.forward("ops/rnn/gru.comp", kGruGates, input_gates, hidden_gates, input_bias, hidden_bias)
      .output("hy", hy, Describe::Strides)
      .output("saved", saved, Describe::Strides)
      .run_over(hx);
  return {hy, saved};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor>
_thnn_fused_gru_cell_backward(const at::Tensor& grad_hy, const at::Tensor& workspace,
                              bool has_bias) {
  const Cell cell(grad_hy);
  const at::Tensor grad_input_gates = cell.allocate(kGruGates);
  const at::Tensor grad_hidden_gates = cell.allocate(kGruGates);
  const at::Tensor grad_hx = cell.allocate(1);
  Launch("ops/rnn/gru_backward.comp", grad_hy.scalar_type())
      .input("grad_hy", grad_hy)
      .input("saved", cell.matrix(workspace, kGruSavedValues), Describe::Strides)
      .output("grad_input_gates", grad_input_gates, Describe::Strides)
      .output("grad_hidden_gates", grad_hidden_gates, Describe::Strides)
      .output("grad_hx", grad_hx, Describe::Strides)
      .run_over(grad_hy);
  return {grad_input_gates, grad_hidden_gates, grad_hx, bias_gradient(grad_input_gates, has_bias),
          bias_gradient(grad_hidden_gates, has_bias)};
}

}  // namespace torch_vk::ops
