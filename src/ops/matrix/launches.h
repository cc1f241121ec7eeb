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

/// How fast a kernel sums terms, relative to the slowest.
enum class Pace : uint8_t { Untiled = 1, WideTiles = 4, Tiles = 16, MatrixUnits = 128 };

/// Runs the workgroups of a kernel that includes wave.glsl, in as many launches as it takes for
/// none to rouse the GPU's watchdog.
void run_in_waves(Launch& launch, int64_t groups, int64_t group_size, int64_t terms, Pace pace);

}  // namespace torch_vk::ops
