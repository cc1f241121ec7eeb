#pragma once

#include <tuple>

#include "ops/flash/attention.h"

namespace torch_vk::ops::flash {

/// Whether there are so few queries that reading keys and values is all the work.
bool is_decoding(const Attention& attention);

/// As attend().
std::tuple<at::Tensor, at::Tensor> decode(const Attention& attention);

}  // namespace torch_vk::ops::flash
