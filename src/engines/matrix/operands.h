#pragma once

#include "engines/matrix/gemm.h"
#include "engines/matrix/tiling.h"
#include "kernel/launch.h"

namespace torch_vk {

/// Merges the dimensions from `first` to `last` inclusive where the strides allow.
View merged(View view, int64_t first, int64_t last);

/// How an operand's tiles are read.
struct Fetch {
  bool along_k;
  bool vector;
};

/// Of a matrix [batch, line, k...].
Fetch fetch_of(const View& matrix, int64_t width);
Fetch fetch_of_a(const Gemm& problem, int64_t width);

/// A pointwise window over an image whose pixels are evenly spaced is a plain matrix.
void drop_needless_window(Gemm& problem);

/// The arguments of loaders.glsl.
void bind_operands(Launch& launch, const Gemm& problem, const GemmShape& shape, SplitK split);

}  // namespace torch_vk
