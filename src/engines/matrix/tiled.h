#pragma once

#include "engines/matrix/gemm.h"
#include "engines/matrix/tiling.h"

namespace torch_vk {

/// Runs gemm.comp.
void run_tiled(const Gemm& problem, const GemmShape& shape);

}  // namespace torch_vk
