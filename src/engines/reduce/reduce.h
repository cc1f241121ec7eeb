#pragma once

#include <ATen/TensorIterator.h>

#include <initializer_list>

#include "engines/elementwise/elementwise.h"

namespace torch_vk {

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
  /// Makes what an element adds from the inputs, if that is not just the first. For SumPair it sets
  /// the second value through an `out` parameter.
  Function element;
  /// The first output, from `total`, `count` and the scalars. It may assign to out1 and out2.
  /// ArgMax and ArgMin write the position to the last output themselves.
  Literal result = "total";
};

/// The result of a SumPair whose sums are the two outputs.
inline constexpr Literal kBothSums = "(out1 = total.second, total.first)";

/// Reduces the dimensions in which the iterator's outputs have stride 0, computing in `dtype`'s T.
/// The order of operations depends only on the shapes, so results repeat bit for bit.
void reduce(const at::TensorIteratorBase& iter, at::ScalarType dtype, const Reduction& reduction,
            std::initializer_list<NamedScalar> scalars = {});

}  // namespace torch_vk
