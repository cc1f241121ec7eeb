#include "ops/convolution/direct.h"

#include <array>
#include <bit>
#include <numeric>

#include "engines/elementwise/operands.h"
#include "engines/matrix/epilogue.h"
#include "engines/reduce/team.h"
#include "ops/convolution/operands.h"

namespace torch_vk::ops {
namespace {

/// A thread holds no more taps of a line at once.
constexpr int64_t kMostTaps = 8;
/// With a longer stride, the windows of neighbouring results overlap too little.
constexpr int64_t kLongestStep = 4;

/// One spatial axis. A transposed convolution counts as a plain one by flipped filters, over a
/// source with stride - 1 gaps after each value. Only every few taps then meet a value.
struct Axis {
  Axis(const ConvolutionGeometry& geometry, const at::Tensor& weight, int64_t dim, bool transposed)
      : size(weight.size(dim + 2)),
        stride(geometry.stride[dim]),
        dilation(geometry.dilation[dim]),
        padding(transposed ? (size - 1) * dilation - geometry.padding[dim]
                           : geometry.padding[dim]) {
    const int64_t common = std::gcd(stride, dilation);
    tap_step = transposed ? stride / common : 1;
    unit = transposed ? dilation / common : dilation;
    step = transposed ? 1 : stride / common;
    spacing = tap_step * dilation / (transposed ? 1 : common);
  }

  int64_t size;  ///< of the filter
  int64_t stride;
  int64_t dilation;
  int64_t padding;
  int64_t tap_step;  ///< between the taps of a result
  int64_t unit;      ///< between their values in the source
  int64_t spacing;   ///< between results that share values,
  int64_t step;      ///< whose windows are so many units apart
};

enum class Pass : uint8_t { Forward, Transposed, WeightGradient };

/// How threads share the results; see direct.glsl.
class Blocks {
 public:
  Blocks(const ConvolutionGeometry& geometry, const at::Tensor& source, const at::Tensor& weight,
         const at::Tensor& result, Pass pass)
      : channels_fastest_(result.size(1) > 1 && result.stride(1) == 1),
        // Neighbouring threads then store neighbouring results.
        swapped_(!channels_fastest_ && pass != Pass::WeightGradient &&
                 tuning().convolution_direct_slides_down != 0 && weight.size(2) > 1 &&
                 result.size(3) > 1),
        axes_{Axis(geometry, weight, swapped_ ? 1 : 0, pass == Pass::Transposed),
              Axis(geometry, weight, swapped_ ? 0 : 1, pass == Pass::Transposed)},
        source_(oriented(source)),
        result_(oriented(result)),
        results_in_group_(result.size(1) / geometry.groups) {
    if (is_worth_copying(weight, pass == Pass::Transposed ? source : result) &&
        source.element_size() <= 4) {
      source_vector_ = weight.size(0) == geometry.groups && weight.size(1) == 1 &&
                       source_.is_vectorizable(1, kVectorWidth);
      lanes_ = source_vector_ || results_in_group_ % kVectorWidth == 0 ? kVectorWidth : 1;
    }
    const Axis& along = axes_[1];
    const int64_t length = ceil_div(result_.sizes[3], along.spacing);
    taps_ = std::min(ceil_div(along.size, along.tap_step), kMostTaps);
    int64_t most = along.step > kLongestStep ? 1 : tuning().convolution_direct_columns / along.step;
    // Along a dense axis, neighbouring threads' single loads and stores lie a block apart.
    if (result_.strides[3] == 1 && along.spacing == 1) {
      if (pass == Pass::WeightGradient) {
        most /= lanes_ > 1 ? 1 : 2;
      } else if (!result_.is_vectorizable(3, kVectorWidth)) {
        most = std::min(most, ceil_div(weight.numel() / weight.size(0), 2));
      }
    }
    columns_ = static_cast<int64_t>(
        std::min(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(most, 1))),
                 std::bit_ceil(static_cast<uint64_t>(length))));
    blocks_ = {std::min(along.spacing, result_.sizes[3]), ceil_div(length, columns_)};
  }

  /// An image or a weight, with the axis along which the windows slide last.
  View oriented(const View& view) const { return swapped_ ? view.transpose(2, 3) : view; }

  const View& result() const { return result_; }
  bool channels_fastest() const { return channels_fastest_; }
  int64_t lanes() const { return lanes_; }
  int64_t columns() const { return columns_; }
  int64_t taps() const { return taps_; }
  /// For each of a thread's channels.
  int64_t count() const { return result_.sizes[0] * result_.sizes[2] * blocks_[0] * blocks_[1]; }

  std::array<int64_t, 2> both(int64_t Axis::* field) const {
    return {axes_[0].*field, axes_[1].*field};
  }

  Launch& bind(Launch& launch) const {
    return launch.define("LANES", lanes_)
        .define("COLUMNS", columns_)
        .define("TAPS", taps_)
        .define("STEP", columns_ > 1 ? axes_[1].step : 1)
        .define("SOURCE_VECTOR", static_cast<int64_t>(source_vector_))
        .define("FASTEST", channels_fastest_ ? 1 : (swapped_ ? 2 : 3))
        .input("source", source_)
        .divisors("blocks", blocks_)
        .divisors("results_in_group", results_in_group_)
        .divisors("stride", both(&Axis::stride))
        .indices("padding", both(&Axis::padding))
        .indices("unit", both(&Axis::unit));
  }

 private:
  bool channels_fastest_;
  bool swapped_;
  std::array<Axis, 2> axes_;
  View source_;
  View result_;
  int64_t results_in_group_;
  bool source_vector_ = false;
  int64_t lanes_ = 1;
  int64_t columns_;
  int64_t taps_;
  std::array<int64_t, 2> blocks_;
};

/// As [result channel, source of the group, y, x]. With `packed`, the channels are dense.
at::Tensor by_result(const at::Tensor& weight, int64_t groups, bool transposed, bool packed) {
  const bool regroups = transposed && (weight.size(0) > groups || weight.size(1) > 1);
  if (!regroups && !packed) {
    return weight;
  }
  const at::Tensor grouped = weight.unflatten(0, {groups, -1});
  return (transposed ? grouped.permute({1, 3, 4, 0, 2}) : grouped.permute({2, 3, 4, 0, 1}))
      .contiguous()
      .flatten(3)
      .movedim(3, 0);
}

/// How the threads that fill the device share `count` sums over `depth` blocks: as a team, whose
/// members add theirs up at once, and then in chunks.
struct Sharing {
  Sharing(const Blocks& blocks, int64_t count, bool may_split)
      : strided(blocks.channels_fastest()) {
    const int64_t depth = std::max<int64_t>(blocks.count(), 1);
    // With lanes, a thread needs twice the registers.
    const int64_t threads = tuning().compute_units * tuning().convolution_direct_threads_per_unit /
                            (blocks.lanes() > 1 ? 2 : 1);
    const int64_t sharers = std::min(threads / count, depth / tuning().split_k_min_steps);
    team_length = (may_split ? std::min(sharers, tuning().convolution_direct_team) : sharers) *
                  tuning().team_elements_per_thread;
    const int64_t team = Teams(count, team_length, strided).size();
    const int64_t chunks = may_split ? std::max<int64_t>(1, sharers / team) : 1;
    split.chunk_depth = team * ceil_div(depth, team * chunks);
    split.chunks = ceil_div(depth, split.chunk_depth);
  }

  bool strided;
  int64_t team_length;  ///< of a row for which Teams chooses the team's size
  SplitK split{};
};

void sum_filters(const ConvolutionGeometry& geometry, const at::Tensor& input,
                 const at::Tensor& grad_output, const at::Tensor& grad_weight, bool mending) {
  const Blocks blocks(geometry, input, grad_weight, grad_output, Pass::WeightGradient);
  const View& grad = blocks.result();
  const int64_t members = grad_weight.size(1);
  const int64_t height = grad_weight.size(2);
  const int64_t width = grad_weight.size(3);
  const GemmShape shape{.batches = 1,
                        .rows = members * height * width,
                        .columns = grad.sizes[1],
                        .depth = grad.numel() / grad.sizes[1]};

  const bool fits = height <= kMostTaps &&
                    height * blocks.taps() * blocks.lanes() <= tuning().convolution_direct_sums;
  const int64_t tap_rows = fits || mending ? height : 1;
  const std::array parts{shape.columns / blocks.lanes(), members, height / tap_rows,
                         ceil_div(width, blocks.taps())};
  const int64_t count = parts[0] * parts[1] * parts[2] * parts[3];
  const Sharing sharing(blocks, count, /*may_split=*/!mending);
  const SplitK split = sharing.split;
  const Teams teams(count * split.chunks, sharing.team_length, sharing.strided);

  const View result = View(grad_weight).unsqueeze(4).transpose(0, 4);
  run_split_k({.result = result}, shape, split, [&](const Epilogue& target) {
    const auto has_vectors = [&](const View& view, int64_t dim) {
      return static_cast<int64_t>(blocks.lanes() > 1 && view.is_vectorizable(dim, kVectorWidth));
    };
    Launch launch("ops/convolution/direct_weight_gradient.comp", input.scalar_type());
    bind_epilogue(launch, target, shape);
    blocks.bind(teams.bind(launch))
        .define("MENDING", static_cast<int64_t>(mending))
        .define("TAP_ROWS", tap_rows)
        .define("GRAD_VECTOR", has_vectors(grad, 1))
        .define("RESULT_ALONG_ROWS", 0)
        .define("RESULT_VECTOR", has_vectors(target.result, target.result.rank() - 1))
        .input("grad", grad, Describe::Strides)
        .divisors("shape", parts)
        .divisors("height", grad.sizes[2])
        .index("width", grad.sizes[3])
        .indices("taps", {height, width})
        .index("depth", blocks.count())
        .index("chunks", split.chunks)
        .index("chunk_depth", split.chunk_depth)
        .run_workgroups(teams.workgroups(), kWorkgroupSize,
                        {shape.terms(), mending ? Throughput::Tiles : Throughput::Untiled});
  });
}

}  // namespace

bool is_direct(const ConvolutionGeometry& geometry, const at::Tensor& weight) {
  const int64_t channel_pairs = weight.size(0) / geometry.groups * weight.size(1);
  return weight.dim() == 4 && weight.is_floating_point() && channel_pairs > 0 &&
         channel_pairs <= (geometry.groups > 1 ? tuning().convolution_direct_grouped_pairs
                                               : tuning().convolution_direct_pairs);
}

void convolve_directly(const ConvolutionGeometry& geometry, const at::Tensor& source,
                       const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& result,
                       bool transposed) {
  if (result.numel() == 0) {
    return;
  }
  const Blocks blocks(geometry, source, weight, result,
                      transposed ? Pass::Transposed : Pass::Forward);
  const at::Tensor& output = transposed ? source : result;
  const bool packed =
      blocks.lanes() > 1 || (blocks.channels_fastest() && is_worth_copying(weight, output));
  at::Tensor weights = by_result(weight, geometry.groups, transposed, packed);
  if (blocks.lanes() > 1 && !View(weights).is_vectorizable(0, kVectorWidth)) {
    weights = weights.clone();  // It was dense already, but is not aligned.
  }
  View filters = blocks.oriented(transposed ? flipped(weights, 2) : View(weights));
  for (View::Extents* extents : {&filters.sizes, &filters.strides}) {
    std::ranges::rotate(*extents, extents->begin() + 1);
  }

  const View& target = blocks.result();
  const bool upsamples = transposed && std::ranges::max(geometry.stride) > 1;
  const bool whole_taps = !upsamples && filters.sizes[2] % blocks.taps() == 0;
  const bool vector = blocks.lanes() > 1 ? target.is_vectorizable(1, kVectorWidth)
                                         : blocks.columns() >= kVectorWidth &&
                                               blocks.both(&Axis::spacing)[1] == 1 &&
                                               target.is_vectorizable(3, kVectorWidth);
  const int64_t channels = target.sizes[1] / blocks.lanes();
  Launch launch("ops/convolution/direct.comp", source.scalar_type());
  blocks.bind(launch)
      .define("TRANSPOSED", static_cast<int64_t>(transposed))
      .define("UPSAMPLES", static_cast<int64_t>(upsamples))
      .define("WHOLE_TAPS", static_cast<int64_t>(whole_taps))
      .define("RESULT_VECTOR", static_cast<int64_t>(vector))
      .input("filters", filters)
      .input("bias", bias, Describe::Strides)
      .result("result", target)
      .divisors("shape", {channels, target.sizes[2]})
      .indices("dilation", blocks.both(&Axis::dilation))
      .indices("tap_step", blocks.both(&Axis::tap_step))
      .run_workgroups(ceil_div(channels * blocks.count(), kWorkgroupSize), kWorkgroupSize,
                      {output.numel() / weight.size(0) * weight.numel(), Throughput::Untiled});
}

void weight_gradient_directly(const ConvolutionGeometry& geometry, const at::Tensor& input,
                              const at::Tensor& grad_output, const at::Tensor& grad_weight) {
  sum_filters(geometry, input, grad_output, grad_weight, /*mending=*/false);
}

void mend_weight_gradient(const ConvolutionGeometry& geometry, const at::Tensor& input,
                          const at::Tensor& grad_output, const at::Tensor& grad_weight) {
  sum_filters(geometry, input, grad_output, grad_weight, /*mending=*/true);
}

}  // namespace torch_vk::ops
