#pragma once

#include "engines/matrix/gemm.h"
#include "engines/matrix/tiling.h"
#include "kernel/launch.h"

namespace torch_vk {

/// Whether gemm() can read them where they lie, as rows of `depth` weights.
bool can_multiply(const PackedWeights& weights, int64_t depth);

/// The product of activations [1, row, k], which must be vectorizable along k, with such weights.
Gemm packed_product(const View& a, const PackedWeights& weights, const Epilogue& epilogue);

/// The arguments of packed.glsl.
void bind_packed(Launch& launch, const PackedWeights& weights, const GemmShape& shape);

void run_packed_gemv(const Gemm& problem, const PackedWeights& weights, const GemmShape& shape);

}  // namespace torch_vk
