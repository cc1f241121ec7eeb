#include "ops/convolution/winograd.h"

#include <array>

#include "backend/allocator.h"
#include "engines/elementwise/operands.h"
#include "engines/matrix/gemm.h"
#include "kernel/launch.h"
#include "ops/convolution/operands.h"

namespace torch_vk::ops {
namespace {

using Pair = std::array<int64_t, 2>;

constexpr int64_t kFilterSide = 3;
constexpr Pair kFilter{kFilterSide, kFilterSide};
/// A chunk has a multiple of so many tiles, which aligns the GEMM's operands.
constexpr int64_t kTileAlignment = 32;

bool uses_matrix_units(at::ScalarType dtype) {
  return vector_width(dtype, allows_bf16x3(dtype, at::Float32Op::CONV)) > kVectorWidth;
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
  int64_t chunk(int64_t channels) const {
    const int64_t bytes = total * points() * channels * int64_t{sizeof(float)};
    const int64_t chunks = ceil_div(bytes, tuning().winograd_workspace_bytes);
    return ceil_div(total, chunks * kTileAlignment) * kTileAlignment;
  }

  /// Filters count as images of one tile.
  static Tiles of_filters(const View& filters) { return {filters.sizes[0], kFilter, kFilter}; }

  Pair size;
  Pair counts;
  int64_t total;
};

/// A plain convolution of stride 1, whose padding may be negative.
struct Correlation {
  View source;
  View filters;
  Pair padding;
  /// Otherwise a tap that misses adds nothing, which an infinite weight notices.
  bool pads_with_zeros = true;
};

/// Some tiles at Winograd's points, as [point, tile, channel]. They lie in memory as the tensor
/// does that they come from or go to, so that no transform needs to transpose.
class Points {
 public:
  Points(const View& tensor, const Tiles& tiles, Pair points, int64_t capacity)
      : tensor_(tensor), tiles_(tiles), points_(points) {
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
    first_ = first;
    const int64_t rest = ceil_div(tiles_.total - first, kTileAlignment) * kTileAlignment;
    view_ = View(memory_).narrow(1, 0, std::min(rest, memory_.size(1)));
  }

  const View& view() const { return view_; }

  /// Transforms blocks of the tensor that begin `padding` before each tile.
  const View& transform(Pair block, Pair padding = {}) const {
    Launch launch("ops/convolution/winograd_transform.comp", at::kFloat);
    bind(launch, block)
        .input("source", tensor_)
        .result("points", view_)
        .indices("padding", padding)
        .run(threads());
    return view_;
  }

  /// Writes the tensor's tiles, which are those of `correlation`.
  void transform_back(const Correlation& correlation, const View& bias = {}) const {
    const bool vector = tiles_.size[1] == kVectorWidth && tensor_.is_vectorizable(3, kVectorWidth);
    const View& filters = correlation.filters;
    const int64_t plain_terms = threads() * tiles_.size[0] * tiles_.size[1] * filters.sizes[1] *
                                filters.sizes[2] * filters.sizes[3];
    Launch launch("ops/convolution/winograd_inverse.comp", at::kFloat);
    bind(launch, tiles_.size)
        .define("VECTOR", static_cast<int64_t>(vector))
        .define("PADS_WITH_ZEROS", static_cast<int64_t>(correlation.pads_with_zeros))
        .input("points", view_)
        .input("source", correlation.source)
        .input("filters", filters)
        .input("bias", bias, Describe::Strides)
        .output("result", tensor_)
        .indices("padding", correlation.padding)
        .run_workgroups(ceil_div(threads(), kWorkgroupSize), kWorkgroupSize,
                        {plain_terms, Throughput::Tiles});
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
  bool channels_fastest_;
  at::Tensor memory_;
  int64_t first_ = 0;
  View view_;
};

Correlation adjoint(const Correlation& correlation) {
  const auto [height, width] = correlation.padding;
  return {.source = correlation.source,
          .filters = flipped(correlation.filters.transpose(0, 1), 2),
          .padding = {kFilterSide - 1 - height, kFilterSide - 1 - width},
          .pads_with_zeros = false};
}

}  // namespace

bool is_winograd(const ConvolutionGeometry& geometry, const at::Tensor& weight,
                 const at::Tensor& output) {
  const at::ScalarType dtype = weight.scalar_type();
  if (weight.sizes().slice(2) != at::IntArrayRef(kFilter) || geometry.groups > 1 ||
      std::ranges::max(geometry.stride) > 1 || std::ranges::max(geometry.dilation) > 1 ||
      !is_worth_copying(weight, output) || output.numel() == 0 || weight.numel() == 0) {
    return false;
  }
  // Matrix units would need the points rounded to 16 bits, which costs accuracy.
  const bool on_matrix_units = uses_matrix_units(dtype);
  if (dtype != at::kFloat && ((dtype != at::kHalf && dtype != at::kBFloat16) || on_matrix_units)) {
    return false;
  }
  // The products saved grow with both counts of channels, and the transforms with their sum.
  const int64_t channels = 2 * weight.size(0) * weight.size(1) / (weight.size(0) + weight.size(1));
  const Tiles tiles(output);
  const int64_t pixels = output.numel() / output.size(1);
  return channels >= (on_matrix_units ? tuning().winograd_min_channels_beside_mma
                                      : tuning().winograd_min_channels) &&
         tiles.total >= tuning().winograd_min_tiles &&
         3 * tiles.total * tiles.points() <= 2 * pixels * kFilterSide * kFilterSide;
}

void convolve_by_winograd(const ConvolutionGeometry& geometry, const at::Tensor& source,
                          const at::Tensor& weight, const at::Tensor& bias,
                          const at::Tensor& result, bool transposed) {
  const Correlation forward{source, weight, {geometry.padding[0], geometry.padding[1]}};
  const Correlation correlation = transposed ? adjoint(forward) : forward;
  const Tiles tiles(result);
  const Pair window = tiles.window();
  const int64_t chunk = tiles.chunk(source.size(1) + result.size(1));

  const Points filters(correlation.filters, Tiles::of_filters(correlation.filters), window,
                       result.size(1));
  Points patches(source, tiles, window, chunk);
  Points products(result, tiles, window, chunk);
  filters.transform(kFilter);
  for (int64_t first = 0; first < tiles.total; first += chunk) {
    patches.select(first);
    products.select(first);
    gemm({.a = patches.transform(window, correlation.padding),
          .b = filters.view(),
          .epilogue = {.result = products.view()},
          .allow_bf16x3 = uses_matrix_units(source.scalar_type())});
    products.transform_back(correlation, bias);
  }
}

void weight_gradient_by_winograd(const ConvolutionGeometry& geometry, const at::Tensor& input,
                                 const at::Tensor& grad_output, const at::Tensor& grad_weight) {
  // With samples and channels swapped, it is the convolution of the input by the gradient.
  const Correlation correlation{View(input).transpose(0, 1),
                                View(grad_output).transpose(0, 1),
                                {geometry.padding[0], geometry.padding[1]}};
  const View result = View(grad_weight).transpose(0, 1);
  const Tiles tiles(grad_output);
  const Pair window = tiles.window();
  const int64_t chunk = tiles.chunk(input.size(1) + grad_output.size(1));

  Points patches(input, tiles, window, chunk);
  Points grads(grad_output, tiles, window, chunk);
  const Points sums(result, Tiles::of_filters(result), window, input.size(1));
  for (int64_t first = 0; first < tiles.total; first += chunk) {
    patches.select(first);
    grads.select(first);
    gemm({.a = patches.transform(window, correlation.padding).transpose(1, 2),
          .b = grads.transform(tiles.size).transpose(1, 2),
          .epilogue = {.result = sums.view(), .addend = first > 0 ? sums.view() : View()},
          .allow_bf16x3 = uses_matrix_units(input.scalar_type())});
  }
  sums.transform_back(correlation);
}

}  // namespace torch_vk::ops
