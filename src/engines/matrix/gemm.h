#pragma once

#include <ATen/Context.h>
#include <c10/core/Scalar.h>
#include <c10/util/FunctionRef.h>

#include <optional>

#include "engines/elementwise/function.h"
#include "kernel/view.h"

namespace torch_vk {

/// Reads an image as a matrix of pixels by (tap, channel). Along each spatial dimension, a tap of a
/// pixel lies at origin + pixel * stride + tap * dilation, and is zero outside the image.
struct Window {
  View::Extents pixels;
  View::Extents taps;
  View::Extents stride;
  View::Extents origin;
  View::Extents dilation;
  bool pixels_are_rows = true;  ///< otherwise the sum runs over them
};

/// Generated code that goes on with the results, four at a time; see ops/compiled/pointwise.glsl.
struct FusedCode {
  struct Sources {
    Sources(Literal name, const std::string& text);
    Source tiles;
    Source partial_sums;
  };

  const Sources& sources;
  c10::function_ref<void(Launch&)> bind;
  gpu::Address first_result;
  /// Whether the results themselves are stored too.
  bool keeps_results;
};

/// Stores function(alpha * factors * sum + beta * addend).
struct Epilogue {
  View result;          ///< [batch, row..., column]: the row may be spread over several dimensions
  View addend;          ///< [batch, row, column], or undefined
  View row_factors;     ///< a vector, or undefined
  View column_factors;  ///< likewise
  std::optional<at::Scalar> alpha;
  at::Scalar beta = 1;
  Function function;  ///< of one value, which is first rounded to the operands' dtype
  const FusedCode* fused = nullptr;  ///< only if can_fuse()
};

/// Cuts one axis of a product into consecutive stretches, whose lengths only the device knows.
/// The g-th stretch takes batch g of the operands, and one with a batch stride of 0 serves all.
/// Ends that decrease or leave the axis are a late error.
struct Groups {
  enum class Of : uint8_t {
    Rows,   ///< The result has one batch. Rows past the last group are empty sums.
    Depth,  ///< The result has a batch for each group.
  };

  Of axis;
  View ends;  ///< a vector of integers
};

/// A matrix [column, k] of int8 or 8-bit floats or, with scales, of levels of 4 bits. A byte then
/// holds two, the first in its upper half, and a weight is (level - 8 or its code) * scale + zero.
struct PackedWeights {
  View bytes;   ///< [column, byte]
  View scales;  ///< [column, group along k]
  View zeros;   ///< likewise, or undefined
  View codes;   ///< 16 contiguous floats, or undefined
};

/// A batched matrix product: the sums over k of a[batch, row, k] * b[batch, column, k]. Any strides
/// will do.
struct Gemm {
  View a;  ///< with a window, an image [batch, sample, spatial..., channel]
  View b;  ///< with a window, k may be spread as (tap..., channel) or (sample, pixel...)
  std::optional<Window> window;
  std::optional<Groups> groups;  ///< only without a window, and for operands that are not empty
  std::optional<PackedWeights> packed;  ///< what `b` stands for; see packed.h
  Epilogue epilogue;
  /// Whether float32 may give up 7 bits to run on matrix units, as two bfloat16 parts.
  bool allow_bf16x3 = false;
};

/// The result must not overlap the operands. It repeats bit for bit.
void gemm(Gemm problem);

/// Whether a product of plain matrices runs in tiles whose results can go to fused code.
bool can_fuse(const Gemm& problem);

/// result = a * b transposed + addend, at the precision that the user allows matrix products.
void multiply_into(const View& result, const View& a, const View& b, const View& addend = {});

/// An operand is read fastest if it is vectorizable by this many elements.
int64_t vector_width(at::ScalarType dtype, bool allow_bf16x3 = false);

/// Whether the user lets an operation on `dtype` use bf16x3. PyTorch's switches for TF32 decide.
bool allows_bf16x3(at::ScalarType dtype, at::Float32Op operation);

/// Throws, as the CPU does, for a dtype that has no matrix product.
void check_has_product(const char* name, at::ScalarType dtype);

}  // namespace torch_vk
