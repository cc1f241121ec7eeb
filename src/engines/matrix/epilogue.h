#pragma once

#include <c10/util/FunctionRef.h>

#include "engines/matrix/gemm.h"
#include "engines/matrix/tiling.h"
#include "kernel/launch.h"

namespace torch_vk {

/// How emit4() of epilogue.glsl stores four neighbours.
struct ResultLayout {
  explicit ResultLayout(const View& result);
  void bind(Launch& launch) const;

  bool along_rows;
  bool vector;
};

/// Whether neighbours along `first` lie closer in memory than those along `second`.
bool is_faster(const View& view, int64_t first, int64_t second);

/// The arguments of epilogue.glsl.
void bind_epilogue(Launch& launch, const Epilogue& epilogue, const GemmShape& shape);

/// Calls `run` with the epilogue that it must use: the given one, or one for partial sums, whose
/// batch counts chunks as well.
void run_split_k(const Epilogue& epilogue, const GemmShape& shape, SplitK split,
                 c10::function_ref<void(const Epilogue&)> run);

}  // namespace torch_vk
