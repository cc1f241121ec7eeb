#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <optional>
#include <vector>

#include "engines/autotune/choices.h"

namespace torch_vk {

/// Solves a problem into tensors of its own, and changes nothing else.
using Trial = c10::function_ref<std::vector<at::Tensor>()>;

/// While it lives, tuning() has the changes that were fastest for problems like this one. With
/// torch.backends.cudnn.benchmark, the first problem of a class times the candidates.
class Autotuned {
 public:
  /// An untuned program does not pay for describing its problems.
  Autotuned(int64_t terms, c10::function_ref<Problem()> describe, Trial trial);

 private:
  std::optional<TuningScope> scope_;
};

}  // namespace torch_vk
