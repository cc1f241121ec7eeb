#include "engines/matrix/operands.h"

#include "engines/matrix/epilogue.h"
#include "engines/matrix/packed.h"

namespace torch_vk {
namespace {

/// Whether each patch is just its own pixel.
bool is_pointwise(const Window& window, const View& image) {
  for (size_t dim = 0; dim < window.taps.size(); ++dim) {
    if (window.taps[dim] != 1 || window.stride[dim] != 1 || window.origin[dim] != 0 ||
        window.pixels[dim] != image.sizes[dim + 2]) {
      return false;
    }
  }
  return true;
}

}  // namespace

View merged(View view, int64_t first, int64_t last) {
  for (int64_t dim = last - 1; dim >= first; --dim) {
    const int64_t inner = dim + 1;
    if (view.sizes[inner] == 1) {
      view.strides[inner] = view.strides[dim];
    } else if (view.sizes[dim] != 1 &&
               view.strides[dim] != view.sizes[inner] * view.strides[inner]) {
      continue;
    }
    view.sizes[inner] *= view.sizes[dim];
    view.sizes.erase(view.sizes.begin() + dim);
    view.strides.erase(view.strides.begin() + dim);
  }
  return view;
}

Fetch fetch_of(const View& matrix, int64_t width) {
  const View view = merged(matrix, 2, matrix.rank() - 1);
  const int64_t last = view.rank() - 1;
  const bool along_k = is_faster(view, last, 1);
  return {.along_k = along_k, .vector = view.is_vectorizable(along_k ? last : 1, width)};
}

Fetch fetch_of_a(const Gemm& problem, int64_t width) {
  const auto& window = problem.window;
  if (!window) {
    return fetch_of(problem.a, width);
  }
  const View image = merged(problem.a, 2, problem.a.rank() - 2);
  const int64_t channel = image.rank() - 1;
  const bool along_channels = is_faster(image, channel, channel - 1);
  return {.along_k = along_channels == window->pixels_are_rows,
          .vector = along_channels ? image.is_vectorizable(channel, width)
                                   : is_pointwise(*window, problem.a) &&
                                         image.is_vectorizable(channel - 1, width)};
}

void drop_needless_window(Gemm& problem) {
  if (!problem.window || !is_pointwise(*problem.window, problem.a)) {
    return;
  }
  const View a = merged(problem.a, 1, problem.a.rank() - 2);
  const View b = merged(problem.b, 2, problem.b.rank() - 1);
  if (a.rank() == 3 && b.rank() == 3) {
    problem.a = problem.window->pixels_are_rows ? a : a.transpose(1, 2);
    problem.b = b;
    problem.window.reset();
  }
}

void bind_operands(Launch& launch, const Gemm& problem, const GemmShape& shape, SplitK split) {
  const View flat = merged(problem.b, 2, problem.b.rank() - 1);
  const bool spread = flat.rank() > 3;
  if (problem.packed) {
    bind_packed(launch, *problem.packed, shape);
  } else {
    launch.input("b", spread ? problem.b : flat, Describe::Strides);
  }
  launch.define("B_IS_SPREAD", static_cast<int64_t>(spread))
      .input("a", problem.a, Describe::Strides)
      .index("depth", shape.depth)
      .index("chunks", split.chunks)
      .index("chunk_depth", split.chunk_depth);
  if (const auto& window = problem.window) {
    const int64_t rank = problem.a.rank() - 3;
    View::Extents taps(window->taps.begin() + 1, window->taps.end());
    taps.push_back(problem.a.sizes.back());
    launch.define("WINDOW_RANK", rank)
        .define("PIXELS_ARE_ROWS", static_cast<int64_t>(window->pixels_are_rows))
        .indices("image_sizes", at::IntArrayRef(problem.a.sizes).slice(2, rank))
        .divisors("pixels", window->pixels)
        .divisors("taps", taps)
        .indices("stride", window->stride)
        .indices("origin", window->origin)
        .indices("dilation", window->dilation);
  }
}

}  // namespace torch_vk
