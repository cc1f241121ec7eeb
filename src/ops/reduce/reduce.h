#pragma once

#include <ATen/TensorIterator.h>

#include <initializer_list>

#include "ops/elementwise/elementwise.h"

namespace torch_vk::ops {

/// How values are combined; reducers.glsl has the fields of each one's `total`.
enum class Reducer : uint8_t {
  Sum,
  Product,
  Xor,
  Max,
  Min,
  ArgMax,
  ArgMin,
  Moments,
  ScaledMoments,
  Squares,
  SumPair
};

struct Reduction {
  Reducer reducer;
  /// The value that an element adds, from the inputs a, b, c... For SumPair: Total(x, y).
  Literal element = "a";
  /// The first output, from `total` and `count`, of type T. It may assign to out1 and out2.
  /// ArgMax and ArgMin write the position to the last output themselves.
  Literal result = "total";
};

/// Reduces the dimensions in which the iterator's outputs have stride 0, computing in `dtype`'s T.
/// The order of operations depends only on the shapes, so results repeat bit for bit.
void reduce(const at::TensorIteratorBase& iter, at::ScalarType dtype, const Reduction& reduction,
            std::initializer_list<NamedScalar> scalars = {});

}  // namespace torch_vk::ops
