#pragma once

#include <c10/util/SmallVector.h>

#include <cstdint>

namespace torch_vk::ops {

/// One launch of ops/fft/pass.comp.
struct FftPass {
  static constexpr size_t kMaxStages = 4;

  int64_t points = 1;
  c10::SmallVector<int64_t, kMaxStages> radices;
  int64_t lines = 1;
  int64_t workgroup_size = 0;
};

using FftPlan = c10::SmallVector<FftPass, 4>;

/// The fewest passes for a length, or none if it has a factor that no stage handles.
FftPlan plan_fft(int64_t length, bool strided, int64_t point_bytes);

/// A length of at least `least` that is quick to transform. Few are used, so few kernels compile.
int64_t quick_fft_length(int64_t least);

}  // namespace torch_vk::ops
