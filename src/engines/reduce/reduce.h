#pragma once

#include <ATen/TensorIterator.h>
#include <c10/util/FunctionRef.h>

#include <initializer_list>

#include "engines/elementwise/elementwise.h"
#include "engines/elementwise/sweep.h"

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
  /// How long rows are read. Most kernels leave the end of what they wrote in the cache.
  Sweep sweep = Sweep::Down;
};

/// The result of a SumPair whose sums are the two outputs.
inline constexpr Literal kBothSums = "(out1 = total.second, total.first)";

/// Reduces the dimensions in which the iterator's outputs have stride 0, computing in `dtype`'s T.
/// The order of operations depends only on the shapes, so results repeat bit for bit.
/// `bind_result` passes what else the result needs, which sees the first output's `out0_offset`.
void reduce(const at::TensorIteratorBase& iter, at::ScalarType dtype, const Reduction& reduction,
            std::initializer_list<NamedScalar> scalars = {},
            c10::function_ref<void(Launch&)> bind_result = {});

}  // namespace torch_vk
