#pragma once

#include <optional>

#include "backend/launch.h"

namespace torch_vk::ops {

/// The dimension of a tensor that indices choose along.
struct IndexedAxis {
  int64_t size;
  int64_t stride;
  /// Whether negative indices count from the end.
  bool wraps;
  const FaultKind& out_of_range;
};

/// For each position p of a shape, pairs values[p] with table[p] moved index[p] steps along the
/// axis. An index out of range is reported, and moves nothing.
struct Indexing {
  /// These two have the shape's rank. The table's size is ignored where its stride is 0.
  View table;
  View index;
  IndexedAxis axis;

  void gather(const View& values) const;
  void scatter(const View& values) const;
  void scatter_value(const at::Scalar& value) const;
  /// Uses atomics, so floating-point sums vary from run to run.
  void scatter_add(const View& values, const at::Scalar& alpha = 1) const;

 private:
  enum class Mode : uint8_t { Gather, Scatter, Add };
  Launch start(Mode mode) const;
};

/// Indexes `table` along `dim` with an index tensor of the table's rank, which sets the shape.
Indexing index_along(const View& table, int64_t dim, const View& index, const FaultKind& fault);

inline constexpr FaultKind kIndexError{FaultKind::Raises::IndexError,
                                       "index {value} is out of bounds for size {limit}"};
/// The CPU raises this class in gather and scatter.
inline constexpr FaultKind kIndexRuntimeError{FaultKind::Raises::RuntimeError, kIndexError.message};

}  // namespace torch_vk::ops
