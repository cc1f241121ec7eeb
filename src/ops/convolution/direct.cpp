#include "ops/convolution/direct.h"

#include "engines/matrix/epilogue.h"
#include "engines/reduce/team.h"

namespace torch_vk::ops {
namespace {

bool has_channels_fastest(const at::Tensor& image) {
  return image.size(1) > 1 && image.stride(1) == 1;
}

Launch& bind_geometry(Launch& launch, const ConvolutionGeometry& geometry) {
  return launch.divisors("stride", geometry.stride)
      .indices("padding", geometry.padding)
      .indices("dilation", geometry.dilation);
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
  const int64_t rows = result.size(2) >= tuning().convolution_rows_per_thread
                           ? tuning().convolution_rows_per_thread
                           : 1;
  const int64_t pixels = (transposed ? source : result).numel() / weight.size(0);
  const int64_t terms = pixels * weight.numel();
  const bool channels_fastest = has_channels_fastest(result);
  // Neighbouring threads then read the filters of neighbouring channels.
  const at::Tensor filters = channels_fastest && terms >= tuning().large_terms
                                 ? weight.movedim(0, -1).contiguous().movedim(-1, 0)
                                 : weight;
  const int64_t bands = ceil_div(result.size(2), rows);
  Launch launch("ops/convolution/direct.comp", source.scalar_type());
  bind_geometry(launch, geometry)
      .define("ROWS", rows)
      .define("TRANSPOSED", static_cast<int64_t>(transposed))
      .define("CHANNELS_FASTEST", static_cast<int64_t>(channels_fastest))
      .input("source", source)
      .input("weight", filters)
      .input("bias", bias, Describe::Strides)
      .output("result", result)
      .divisors("shape", {result.size(1), bands, result.size(3)})
      .divisors("results_in_group", result.size(1) / geometry.groups)
      .index("sources_in_group", source.size(1) / geometry.groups);
  const int64_t threads = result.numel() / result.size(2) * bands;
  launch.run_workgroups(ceil_div(threads, kWorkgroupSize), kWorkgroupSize,
                        {terms, Throughput::Untiled});
}

void weight_gradient_directly(const ConvolutionGeometry& geometry, const at::Tensor& input,
                              const at::Tensor& grad_output, const at::Tensor& grad_weight) {
  const at::IntArrayRef sizes = grad_weight.sizes();
  const GemmShape shape{.batches = sizes[0],
                        .rows = sizes[1] * sizes[2],
                        .columns = sizes[3],
                        .depth = grad_output.numel() / sizes[0]};
  const int64_t block_height = sizes[2] > 1 ? 3 : 1;
  const int64_t block_width = sizes[3] % 3 == 0 ? 3 : 4;
  const std::array blocks{sizes[0], sizes[1], ceil_div(sizes[2], block_height),
                          ceil_div(sizes[3], block_width)};
  const int64_t count = blocks[0] * blocks[1] * blocks[2] * blocks[3];
  const bool strided = has_channels_fastest(input);
  const Teams unsplit(count, shape.depth, strided);
  constexpr int64_t kPixelsPerStep = 2;
  const SplitK split =
      choose_split_k(shape.depth, kPixelsPerStep * unsplit.size(), unsplit.workgroups());
  const Teams teams(count * split.chunks, split.chunk_depth, strided);
  run_split_k({.result = grad_weight}, shape, split, [&](const Epilogue& target) {
    Launch launch("ops/convolution/direct_weight_gradient.comp", input.scalar_type());
    bind_epilogue(launch, target, shape);
    bind_geometry(teams.bind(launch), geometry)
        .define("BLOCK_HEIGHT", block_height)
        .define("BLOCK_WIDTH", block_width)
        .input("image", input)
        .input("grad", grad_output, Describe::Strides)
        .divisors("blocks", blocks)
        .divisors("pixels", grad_output.sizes().slice(2))
        .divisors("results_in_group", sizes[0] / geometry.groups)
        .index("height", sizes[2])
        .index("depth", shape.depth)
        .index("chunks", split.chunks)
        .index("chunk_depth", split.chunk_depth);
    launch.run_workgroups(teams.workgroups(), kWorkgroupSize, {shape.terms(), Throughput::Untiled});
  });
}

}  // namespace torch_vk::ops
