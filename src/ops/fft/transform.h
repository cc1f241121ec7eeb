#pragma once

#include <optional>

#include "kernel/view.h"

namespace torch_vk::ops {

/// Where a transform starts or ends. What lies beyond the size of a target is dropped.
struct Terminal {
  View signal;   ///< [outer, position, inner], real or complex
  View weights;  ///< a dense factor for each position, or undefined
  /// Applies on the signal's side of the weights. Conjugating both terminals inverts a transform.
  bool conjugate = false;
  /// For a source that holds half of a Hermitian signal: the length of the whole. What it lacks
  /// of that half is zero.
  std::optional<int64_t> hermitian_length;
  double scale = 1;  ///< for a target
};

/// The real dtype of the arithmetic, and of all results but the last.
at::ScalarType precision_for(at::ScalarType dtype);

/// The forward transform of any length. A real source or target saves half of the work if its
/// points are adjacent and even in number.
void fourier_transform(const Terminal& source, const Terminal& target, int64_t length);

}  // namespace torch_vk::ops
