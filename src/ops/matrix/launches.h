#pragma once

#include <c10/util/FunctionRef.h>

#include "backend/launch.h"
#include "ops/matrix/product.h"
#include "ops/matrix/tiling.h"

namespace torch_vk::ops {

/// The arguments of epilogue.glsl.
void bind_epilogue(Launch& launch, const Epilogue& epilogue, const ProductShape& shape);

/// Calls `run` with the epilogue that it must use: the given one, or one for partial sums, whose
/// batch counts chunks as well.
void run_in_chunks(const Epilogue& epilogue, const ProductShape& shape, Split split,
                   c10::function_ref<void(const Epilogue&)> run);

}  // namespace torch_vk::ops
