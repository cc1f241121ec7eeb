#pragma once

#include <ATen/TensorIterator.h>

#include "kernel/launch.h"

namespace torch_vk {

/// The dimension of a tensor that indices choose along.
struct IndexedAxis {
  int64_t size;
  int64_t stride;
  /// Whether negative indices count from the end.
  bool wraps;
  const FaultKind& out_of_range;
};

/// How a scattered value joins the one that is there.
enum class Combine : uint8_t { Replace, Add, Multiply, Max, Min };

/// For each position p of a shape, pairs values[p] with table[p] moved index[p] steps along the
/// axis. An index out of range is reported, and moves nothing.
struct Indexing {
  /// These two have the shape's rank. The table's size is ignored where its stride is 0.
  View table;
  View index;
  IndexedAxis axis;
  /// That no two elements of the table overlap, where the axis stands for several and hides this.
  bool known_disjoint = false;

  void gather(const View& values) const;
  /// Repeats bit for bit. Where values meet, the last replaces the others.
  void scatter(const View& values, Combine combine = Combine::Replace,
               const at::Scalar& alpha = 1) const;
  /// Faster, but floats that meet are combined in any order. It is scatter() where no atomic
  /// operation serves, and under torch.use_deterministic_algorithms.
  void scatter_atomically(const View& values, Combine combine) const;
  void scatter_value(const at::Scalar& value) const;

  /// With the axis as one more dimension, this spans all the memory that indices may reach.
  View whole_table() const;
  /// For a kernel that includes indexing.glsl.
  Launch start(Source source, at::ScalarType dtype) const;
};

/// Indexes `table` along `dim` with an index tensor of the table's rank, which sets the shape.
Indexing index_along(const View& table, int64_t dim, const View& index, const FaultKind& fault);

/// An iterator's operand with its fastest dimension last, as Indexing takes it.
View indexed_operand(const at::TensorIteratorBase& iter, int position);

/// A vector of indices, laid along `dim` and repeated to the shape of `values`.
View spread_indices(const at::Tensor& index, int64_t dim, const View& values);

/// Adds the slices of `source` along `dim` to those of `table` that a vector of indices names.
void add_slices(const at::Tensor& table, int64_t dim, const at::Tensor& index,
                const at::Tensor& source, const at::Scalar& alpha, const FaultKind& fault);

/// Copies an iterator's input to an output that overlaps itself. The last write wins.
void copy_in_order(const at::TensorIteratorBase& iter);

void check_index_dtype(const at::Tensor& index);

inline constexpr FaultKind kIndexError{FaultKind::Raises::IndexError,
                                       "index {value} is out of bounds for size {limit}"};
/// The CPU raises this class in gather and scatter.
inline constexpr FaultKind kIndexRuntimeError{FaultKind::Raises::RuntimeError, kIndexError.message};

}  // namespace torch_vk
