#include "ops/convolution/phases.h"

#include <c10/util/accumulate.h>

#include <numeric>

#include "backend/allocator.h"
#include "engines/elementwise/operands.h"
#include "kernel/launch.h"
#include "kernel/tuning_changes.h"
#include "ops/convolution/operands.h"

namespace torch_vk::ops {
namespace {

/// The results of a transposed convolution whose positions leave one remainder by the stride. Only
/// every few taps reach them, and over those taps they are a plain convolution of stride 1.
struct Phase {
  View filters;  ///< [group, column, tap..., channel]
  Window window;

  void select(const ConvolutionGeometry& geometry, int64_t dim, int64_t remainder) {
    const int64_t stride = geometry.stride[dim];
    const int64_t dilation = geometry.dilation[dim];
    const int64_t axis = dim + 2;
    const int64_t taps = filters.sizes[axis];
    const int64_t reach = remainder + geometry.padding[dim];
    int64_t first_tap = 0;
    while (first_tap < taps && (reach - first_tap * dilation) % stride != 0) {
      ++first_tap;
    }
    const int64_t common = std::gcd(stride, dilation);
    filters = filters.narrow(axis, first_tap, ceil_div(taps - first_tap, stride / common));
    filters.strides[axis] *= stride / common;
    window.taps.push_back(filters.sizes[axis]);
    window.stride.push_back(1);
    window.origin.push_back((reach - first_tap * dilation) / stride);
    window.dilation.push_back(-dilation / common);
  }

  /// Both are described by by_group().
  void convolve(const View& source, const View& bias, const View& result) {
    window.pixels.assign(result.sizes.begin() + 2, result.sizes.end() - 1);
    gemm({.a = source,
          .b = filters,
          .window = window,
          .epilogue = with_bias(result, bias),
          .allow_bf16x3 = allow_bf16x3(source.dtype)});
  }
};

/// Stores each phase among the others.
void convolve_in_place(const ConvolutionGeometry& geometry, const View& source, const View& filters,
                       const View& bias, const at::Tensor& result) {
  View::Extents remainders = spatial_sizes(result);
  bool has_gaps = false;
  for (size_t dim = 0; dim < remainders.size(); ++dim) {
    remainders[dim] = std::min(remainders[dim], geometry.stride[dim]);
    has_gaps |= filters.sizes[dim + 2] < remainders[dim];
  }
  // One launch serves all the phases that no tap reaches.
  const bool cleared = has_gaps && !bias.defined();
  if (cleared) {
    result.zero_();
  }
  for (int64_t index = 0; index < c10::multiply_integers(remainders); ++index) {
    Phase phase{.filters = filters};
    View target = by_group(result, geometry.groups);
    for (int64_t dim = 0, rest = index; dim < result.dim() - 2; rest /= remainders[dim++]) {
      const int64_t remainder = rest % remainders[dim];
      const int64_t stride = geometry.stride[dim];
      phase.select(geometry, dim, remainder);
      target =
          target.narrow(dim + 2, remainder, ceil_div(result.size(dim + 2) - remainder, stride));
      target.strides[dim + 2] *= stride;
    }
    if (!cleared || phase.filters.numel() > 0) {
      phase.convolve(source, bias, target);
    }
  }
}

/// Stores each phase densely, and then interleaves them. No barrier lies between their launches.
/// Without dilation, each begins with a different one of the first few taps.
void convolve_apart(const ConvolutionGeometry& geometry, const View& source, const View& filters,
                    const View& bias, const at::Tensor& result) {
  const int64_t rank = result.dim() - 2;
  View::Extents sizes(result.sizes());
  View::Extents counts;
  for (int64_t dim = 0; dim < rank; ++dim) {
    sizes[dim + 2] = ceil_div(sizes[dim + 2], geometry.stride[dim]);
    counts.push_back(std::min(filters.sizes[dim + 2], geometry.stride[dim]));
  }
  const int64_t count = c10::multiply_integers(counts);
  sizes[0] *= count;
  const at::Tensor phases = allocate_tensor(sizes, result.scalar_type());
  for (int64_t index = 0; index < count; ++index) {
    Phase phase{.filters = filters};
    for (int64_t dim = 0, rest = index; dim < rank; rest /= counts[dim++]) {
      const int64_t stride = geometry.stride[dim];
      phase.select(geometry, dim,
                   (rest % counts[dim] + stride - geometry.padding[dim] % stride) % stride);
    }
    // The phases run side by side, so each has only its share of the device to fill.
    TuningChanges share;
    share.add("compute_units",
              ceil_div(tuning().compute_units * phase.filters.numel(), filters.numel()));
    const TuningScope scope(share);
    phase.convolve(
        source, bias,
        by_group(phases, geometry.groups).narrow(1, index * result.size(0), result.size(0)));
  }

  View vectors = result;
  const int64_t width = vectors.is_vectorizable(rank + 1, kVectorWidth) ? kVectorWidth : 1;
  vectors.sizes.back() /= width;
  Launch("ops/convolution/interleave.comp", result.scalar_type())
      .define("WIDTH", width)
      .input("phases", phases, Describe::Strides)
      .input("bias", bias, Describe::Strides)
      .result("result", result, Describe::Strides)
      .divisors("stride", geometry.stride)
      .indices("padding", geometry.padding)
      .indices("counts", counts)
      .run_over(vectors);
}

bool is_worth_interleaving(const ConvolutionGeometry& geometry, const at::Tensor& result) {
  for (int64_t dim = 0; dim < result.dim() - 2; ++dim) {
    if (geometry.dilation[dim] > 1 || geometry.stride[dim] > result.size(dim + 2)) {
      return false;
    }
  }
  // In place, a phase of a contiguous result would be stored element by element.
  return result.is_contiguous() && geometry.stride.back() > 1 &&
         result.numel() <= tuning().convolution_interleaved_results;
}

}  // namespace

void convolve_phases(const ConvolutionGeometry& geometry, const at::Tensor& source,
                     const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& result) {
  const int64_t groups = geometry.groups;
  View filters = as_filters(weight, groups).transpose(1, weight.dim());
  at::Tensor dense_filters;
  if (is_worth_copying(weight, source) &&
      !filters.is_vectorizable(1, widest_vector(weight.scalar_type()))) {
    dense_filters =
        weight.unflatten(0, {groups, weight.size(0) / groups}).movedim(1, -1).contiguous();
    filters = dense_filters;
  }
  (weight.numel() > 0 && is_worth_interleaving(geometry, result)
       ? convolve_apart
       : convolve_in_place)(geometry, by_group(source, groups), filters, bias, result);
}

}  // namespace torch_vk::ops
