#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <tuple>

namespace torch_vk::ops {

// PyTorch sends every dtype to the fused cells, and the CPU has none to stand in. So complex
// numbers, and doubles on a device without them, take these cells of ordinary operators. Autograd
// follows those operators, and the workspace stays empty. Forward-mode derivatives take them too,
// since the fused cells have none.

bool has_fused_cell(const at::Tensor& state);

std::tuple<at::Tensor, at::Tensor, at::Tensor> unfused_lstm_cell(
    const at::Tensor& input_gates, const at::Tensor& hidden_gates, const at::Tensor& cx,
    const std::optional<at::Tensor>& input_bias, const std::optional<at::Tensor>& hidden_bias);

std::tuple<at::Tensor, at::Tensor> unfused_gru_cell(const at::Tensor& input_gates,
                                                    const at::Tensor& hidden_gates,
                                                    const at::Tensor& hx,
                                                    const std::optional<at::Tensor>& input_bias,
                                                    const std::optional<at::Tensor>& hidden_bias);

}  // namespace torch_vk::ops
