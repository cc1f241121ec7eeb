#include "ops/convolution/winograd.h"

#include <array>
#include <numeric>

#include "backend/allocator.h"
#include "engines/elementwise/operands.h"
#include "engines/matrix/gemm.h"
#include "kernel/launch.h"
#include "ops/convolution/direct.h"
#include "ops/convolution/operands.h"

namespace torch_vk::ops {
namespace {

using Pair = std::array<int64_t, 2>;

constexpr int64_t kFilterSide = 3;
constexpr Pair kFilter{kFilterSide, kFilterSide};
/// A chunk has a multiple of so many tiles or channels, which aligns the GEMM's operands.
constexpr int64_t kAlignment = 32;
/// Their staged results fit the least shared memory that a device has.
constexpr int64_t kInverseThreads = 128;

/// Cuts `count` things of so many floats into equal, aligned chunks, and gives their length.
int64_t fit_workspace(int64_t count, int64_t floats) {
  const int64_t chunks =
      ceil_div(count * floats * int64_t{sizeof(float)}, tuning().winograd_workspace_bytes);
  return ceil_div(count, chunks * kAlignment) * kAlignment;
}

/// The tiles that cover a batch of results.
struct Tiles {
  Tiles(int64_t images, at::IntArrayRef image_sizes, Pair size)
      : size(size),
        counts{ceil_div(image_sizes[0], size[0]), ceil_div(image_sizes[1], size[1])},
        total(images * counts[0] * counts[1]) {}

  /// Tiles of 4 x 4 would magnify the error of bf16x3 to 2.2e-5, and 3 x 4 do so to 1.7e-5.
  explicit Tiles(const View& result)
      : Tiles(result.sizes[0], at::IntArrayRef(result.sizes).slice(2),
              {uses_matrix_units(result.dtype) ? 3 : 4, 4}) {}

  /// What a tile reads of the source, and its points.
  Pair window() const { return {size[0] + kFilterSide - 1, size[1] + kFilterSide - 1}; }
  int64_t points() const { return window()[0] * window()[1]; }

  /// How many to take at once, so that their points in so many channels fit the workspace.
  int64_t chunk(int64_t channels) const { return fit_workspace(total, points() * channels); }

  /// Filters count as images of one tile.
  static Tiles of_filters(const View& filters) { return {filters.sizes[0], kFilter, kFilter}; }

  Pair size;
  Pair counts;
  int64_t total;
};

/// A plain convolution of stride 1, whose padding is at most 2.
struct Correlation {
  View source;
  View filters;
  Pair padding;
  /// Otherwise a tap that misses adds nothing, which an infinite weight notices.
  bool pads_with_zeros = true;
};

/// Some tiles at Winograd's points, as [point, tile, channel]. They lie in memory as the tensor
/// does that they come from or go to, so that no transform needs to transpose. Without a tensor
/// there is nothing to do.
class Points {
 public:
  Points(const View& tensor, const Tiles& tiles, Pair points, int64_t capacity)
      : tensor_(tensor), tiles_(tiles), points_(points) {
    if (!tensor.defined()) {
      return;
    }
    const int64_t channels = tensor.sizes[1];
    const int64_t tile_stride =
        tiles.total > tensor.sizes[0] ? tensor.strides[3] : tensor.strides[0];
    channels_fastest_ = tensor.strides[1] < std::abs(tile_stride);
    memory_ = allocate_strided_tensor(
        {points[0] * points[1], capacity, channels},
        {capacity * channels, channels_fastest_ ? channels : 1, channels_fastest_ ? 1 : capacity},
        at::kFloat);
    select(0);
  }

  /// Moves on to the chunk that begins with this tile.
  void select(int64_t first) {
    if (!tensor_.defined()) {
      return;
    }
    first_ = first;
    const int64_t rest = ceil_div(tiles_.total - first, kAlignment) * kAlignment;
    view_ = View(memory_).narrow(1, 0, std::min(rest, memory_.size(1)));
  }

  const View& view() const { return view_; }

  /// Transforms blocks of the tensor that begin `padding` before each tile.
  void transform(Pair block, Pair padding = {}) const {
    if (!tensor_.defined()) {
      return;
    }
    Launch launch("ops/convolution/winograd_transform.comp", at::kFloat);
    bind(launch, block)
        .input("source", tensor_)
        .result("points", view_)
        .indices("padding", padding)
        .run(threads());
  }

  /// Writes the tensor's tiles. Given the correlation that they are of, it mends those that NaN or
  /// infinity has spoilt.
  void transform_back(const Correlation& correlation = {}, const View& bias = {}) const {
    if (!tensor_.defined()) {
      return;
    }
    const bool vector = tiles_.size[1] == kVectorWidth && tensor_.is_vectorizable(3, kVectorWidth);
    const int64_t plain_terms = threads() * tiles_.size[0] * tiles_.size[1] *
                                correlation.filters.numel() / tensor_.sizes[1];
    Launch launch("ops/convolution/winograd_inverse.comp", at::kFloat);
    bind(launch, tiles_.size)
        .define("VECTOR", static_cast<int64_t>(vector))
        .define("STAGED", static_cast<int64_t>(!vector && std::abs(tensor_.strides[3]) == 1))
        .define("PADS_WITH_ZEROS", static_cast<int64_t>(correlation.pads_with_zeros))
        .input("points", view_)
        .input("source", correlation.source)
        .input("filters", correlation.filters, Describe::Strides)
        .input("bias", bias, Describe::Strides)
        .output("result", tensor_)
        .indices("padding", correlation.padding)
        .run_workgroups(ceil_div(threads(), kInverseThreads), kInverseThreads,
                        {plain_terms, Throughput::WideTiles});
  }

 private:
  int64_t threads() const { return view_.sizes[1] * view_.sizes[2]; }

  Launch& bind(Launch& launch, Pair block) const {
    return launch.define("HEIGHT", block[0])
        .define("WIDTH", block[1])
        .define("POINTS_Y", points_[0])
        .define("POINTS_X", points_[1])
        .define("CHANNELS_FASTEST", static_cast<int64_t>(channels_fastest_))
        .divisors("lanes", view_.sizes[channels_fastest_ ? 2 : 1])
        .divisors("tiles", tiles_.counts)
        .indices("step", tiles_.size)
        .index("first_tile", first_);
  }

  View tensor_;
  Tiles tiles_;
  Pair points_;
  bool channels_fastest_ = false;
  at::Tensor memory_;
  int64_t first_ = 0;
  View view_;
};

Correlation correlation_of(const ConvolutionGeometry& geometry, const View& source,
                           const View& weight, bool transposed) {
  const Pair padding{geometry.padding[0], geometry.padding[1]};
  if (!transposed) {
    return {source, weight, padding};
  }
  return {.source = source,
          .filters = flipped(weight.transpose(0, 1), 2),
          .padding = {kFilterSide - 1 - padding[0], kFilterSide - 1 - padding[1]},
          .pads_with_zeros = false};
}

/// The sums over the tiles that become the gradient of a correlation's filters.
struct FilterSums {
  View factors;  ///< shaped like the correlation's result
  View points;   ///< [point, result channel, source channel]
};

/// Computes a correlation, the sums, or both: they share the transform of its source.
void multiply_at_points(const Correlation& correlation, const View& bias, const View& result,
                        const FilterSums& sums = {}) {
  const Tiles tiles(result.defined() ? result : sums.factors);
  const Pair window = tiles.window();
  const int64_t channels = correlation.filters.sizes[0];
  const int64_t chunk = tiles.chunk(std::midpoint(correlation.source.sizes[1], channels));
  const bool bf16x3 = uses_matrix_units(correlation.source.dtype);

  Points patches(correlation.source, tiles, window, chunk);
  Points products(result, tiles, window, chunk);
  Points factors(sums.factors, tiles, window, chunk);
  const Points filters(result.defined() ? correlation.filters : View(),
                       Tiles::of_filters(correlation.filters), window, channels);
  filters.transform(kFilter);
  // Launches that do not depend on each other are neighbours, and so run side by side.
  for (int64_t first = 0; first < tiles.total; first += chunk) {
    for (Points* points : {&patches, &products, &factors}) {
      points->select(first);
    }
    patches.transform(window, correlation.padding);
    factors.transform(tiles.size);
    if (result.defined()) {
      gemm({.a = patches.view(),
            .b = filters.view(),
            .epilogue = {.result = products.view()},
            .allow_bf16x3 = bf16x3});
    }
    if (sums.factors.defined()) {
      gemm({.a = factors.view().transpose(1, 2),
            .b = patches.view().transpose(1, 2),
            .epilogue = {.result = sums.points, .addend = first > 0 ? sums.points : View()},
            .allow_bf16x3 = bf16x3});
    }
    products.transform_back(correlation, bias);
  }
}

/// Takes as many of the result's channels at once as have room for their filters' points. `run`
/// gets their correlation, and a function that cuts a dimension of a tensor down to them.
template <typename Run>
void for_each_slice(const Correlation& whole, const View& result, const Run& run) {
  const int64_t channels = result.sizes[1];
  const int64_t chunk = fit_workspace(channels, Tiles(result).points() * whole.source.sizes[1]);
  for (int64_t first = 0; first < channels; first += chunk) {
    const auto slice = [&](const View& tensor, int64_t dim) {
      return tensor.narrow(dim, first, std::min(chunk, channels - first));
    };
    Correlation part = whole;
    part.filters = slice(whole.filters, 0);
    run(part, slice);
  }
}

}  // namespace

bool is_winograd(const ConvolutionGeometry& geometry, const at::Tensor& weight,
                 const at::Tensor& output, bool for_both_gradients) {
  const at::ScalarType dtype = weight.scalar_type();
  if (weight.sizes().slice(2) != at::IntArrayRef(kFilter) || geometry.groups > 1 ||
      std::ranges::max(geometry.padding) >= kFilterSide || std::ranges::max(geometry.stride) > 1 ||
      std::ranges::max(geometry.dilation) > 1 || !is_worth_copying(weight, output) ||
      output.numel() == 0 || weight.numel() == 0) {
    return false;
  }
  // Matrix units would need the points rounded to 16 bits, which costs accuracy.
  const bool on_matrix_units = uses_matrix_units(dtype);
  if (dtype != at::kFloat && ((dtype != at::kHalf && dtype != at::kBFloat16) || on_matrix_units)) {
    return false;
  }
  // The products saved grow with both counts of channels, and the transforms with their sum.
  const int64_t channels = 2 * weight.size(0) * weight.size(1) / (weight.size(0) + weight.size(1));
  const int64_t least =
      on_matrix_units ? tuning().winograd_min_channels_beside_mma : tuning().winograd_min_channels;
  const Tiles tiles(output);
  const int64_t pixels = output.numel() / output.size(1);
  return 4 * channels >= (for_both_gradients ? 3 : 4) * least &&
         tiles.total >= tuning().winograd_min_tiles &&
         3 * tiles.total * tiles.points() <= 2 * pixels * kFilterSide * kFilterSide;
}

void convolve_by_winograd(const ConvolutionGeometry& geometry, const at::Tensor& source,
                          const at::Tensor& weight, const at::Tensor& bias,
                          const at::Tensor& result, bool transposed) {
  for_each_slice(correlation_of(geometry, source, weight, transposed), result,
                 [&](const Correlation& correlation, const auto& slice) {
                   multiply_at_points(correlation, slice(bias, 0), slice(result, 1));
                 });
}

void convolve_backward_by_winograd(const ConvolutionGeometry& geometry,
                                   const ConvolutionGradients& tensors, bool transposed) {
  const at::Tensor& grad = tensors.grad_output;
  if (!tensors.grad_weight.defined()) {
    convolve_by_winograd(geometry, grad, tensors.weight, {}, tensors.grad_input, !transposed);
    return;
  }
  const View grad_filters = correlation_of(geometry, {}, tensors.grad_weight, !transposed).filters;
  const auto differentiate = [&](const Correlation& correlation, const auto& slice) {
    const View input = slice(tensors.input, 1);
    const Points sums(slice(grad_filters, 0), Tiles::of_filters(correlation.filters),
                      Tiles(input).window(), input.sizes[1]);
    multiply_at_points(correlation, {}, slice(tensors.grad_input, 1),
                       {.factors = input, .points = sums.view()});
    sums.transform_back();
  };
  for_each_slice(correlation_of(geometry, grad, tensors.weight, !transposed), tensors.input,
                 differentiate);
  // These sums are too long for one thread to do again.
  mend_weight_gradient(geometry, transposed ? grad : tensors.input,
                       transposed ? tensors.input : grad, tensors.grad_weight);
}

}  // namespace torch_vk::ops
