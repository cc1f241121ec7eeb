#pragma once

#include <c10/util/FunctionRef.h>

#include "engines/matrix/gemm.h"
#include "engines/matrix/tiling.h"
#include "kernel/launch.h"

namespace torch_vk {

/// The arguments of epilogue.glsl.
void bind_epilogue(Launch& launch, const Epilogue& epilogue, const GemmShape& shape);

/// Calls `run` with the epilogue that it must use: the given one, or one for partial sums, whose
/// batch counts chunks as well.
void run_split_k(const Epilogue& epilogue, const GemmShape& shape, SplitK split,
                 c10::function_ref<void(const Epilogue&)> run);

}  // namespace torch_vk
