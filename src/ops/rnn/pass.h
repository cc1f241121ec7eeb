#pragma once

#include <ATen/ops/tensor.h>

#include <array>
#include <numeric>

#include "backend/allocator.h"
#include "kernel/launch.h"
#include "ops/rnn/sequence.h"

namespace torch_vk::ops {

/// What a layer's forward and backward pass share: its tensors as the kernels need them. Matrices
/// are [direction or 1, line, column], with a line for each time and sample, in that order.
class RecurrentPass {
 protected:
  using enum RecurrentLayer::Parameter;
  static constexpr bool kReads = false;
  static constexpr bool kWrites = true;

  /// The steps of one launch, counted in the order in which each direction takes them.
  struct Steps {
    int64_t first;
    int64_t count;
  };

  explicit RecurrentPass(const RecurrentLayer& layer) : layer_(layer) {
    if (layer.layout.is_packed()) {
      const auto* sizes = layer.layout.batch_sizes.const_data_ptr<int64_t>();
      starts_.resize(layer.steps + 1);
      std::partial_sum(sizes, sizes + layer.steps, starts_.begin() + 1);
      device_starts_ = keep(at::tensor(starts_).to(layer.tensors[0].device()));
    }
    lines_ = first_line(layer.steps);
    input_ = lines_of(layer.tensors[0], layer.features);
    for (int64_t direction = 0; direction < layer.directions; ++direction) {
      input_weights_[direction] = weight(direction, InputWeight, layer.features);
      weights_[direction] = weight(direction, HiddenWeight, layer.hidden);
      vector_ &= weights_[direction].is_vectorizable(2, 4);
    }
  }

  /// The tensor will live as long as the pass.
  View keep(at::Tensor tensor) { return kept_.emplace_back(std::move(tensor)); }
  View dense(const at::Tensor& tensor) {
    return tensor.defined() ? keep(tensor.contiguous()) : View();
  }

  /// Assigning to `.data` can change a tensor after the forward pass has accepted it.
  View checked(const View& view, at::IntArrayRef sizes) const {
    TORCH_CHECK(
        !view.defined() || (view.dtype == layer_.dtype && sizes == at::IntArrayRef(view.sizes)),
        "A tensor of a recurrent layer has changed its size or dtype since the forward pass");
    return view;
  }
  View weight(int64_t direction, RecurrentLayer::Parameter which, int64_t depth) {
    const View matrix = dense(layer_.tensors[layer_.position(direction, which)]);
    return checked(matrix, {layer_.gates * layer_.hidden, depth}).unsqueeze(0);
  }

  /// Copies a sequence only if its lines are not dense and evenly spaced.
  View lines_of(const at::Tensor& sequence, int64_t width) {
    if (!sequence.defined() || layer_.layout.is_packed()) {
      return checked(dense(sequence), {lines_, width}).unsqueeze(0);
    }
    const bool batch_first = layer_.layout.batch_first;
    const View view = View(sequence).with_rank(3).transpose(0, batch_first ? 1 : 0);
    checked(view, {layer_.steps, layer_.batch, width});
    const int64_t spacing = view.strides[layer_.batch == 1 ? 0 : 1];
    if (view.strides[2] == 1 && (layer_.steps == 1 || view.strides[0] == layer_.batch * spacing)) {
      return view.restride({1, lines_, width}, {0, spacing, 1});
    }
    return as_lines(dense(batch_first ? sequence.transpose(0, 1) : sequence));
  }

  /// In memory time comes first, as it does on the CPU.
  at::Tensor allocate_sequence(int64_t width) const {
    if (layer_.layout.is_packed()) {
      return allocate_tensor({lines_, width}, layer_.dtype);
    }
    if (layer_.layout.batch_first) {
      return allocate_strided_tensor({layer_.batch, layer_.steps, width},
                                     {width, layer_.batch * width, 1}, layer_.dtype);
    }
    return allocate_tensor({layer_.steps, layer_.batch, width}, layer_.dtype);
  }
  View as_lines(const View& allocated) const {
    const int64_t width = allocated.sizes.back();
    return allocated.restride({1, lines_, width}, {0, width, 1});
  }
  at::Tensor allocate_blocks(int64_t lines, int64_t blocks) const {
    return allocate_tensor({layer_.directions, lines, blocks * layer_.hidden}, layer_.dtype);
  }
  static View of_direction(const View& view, int64_t direction) {
    return view.narrow(0, direction, 1);
  }
  View blocks(const View& matrix, int64_t first, int64_t count) const {
    return matrix.narrow(2, first * layer_.hidden, count * layer_.hidden);
  }

  int64_t earliest_time(Steps steps, int64_t direction) const {
    return direction == 0 ? steps.first : layer_.steps - steps.first - steps.count;
  }
  int64_t first_line(int64_t time) const {
    return starts_.empty() ? time * layer_.batch : starts_[time];
  }
  int64_t line_count(Steps steps, int64_t direction) const {
    const int64_t time = earliest_time(steps, direction);
    return first_line(time + steps.count) - first_line(time);
  }
  View during(Steps steps, int64_t direction, const View& matrix) const {
    return matrix.narrow(1, first_line(earliest_time(steps, direction)),
                         line_count(steps, direction));
  }
  /// The rows of a state that take part in a single step.
  View active_in(Steps step, int64_t direction, const View& state) const {
    return of_direction(state, direction).narrow(1, 0, line_count(step, direction));
  }

  /// RecurrentPasses `view_of(direction)`, which may be undefined, for OWN() of sequence.glsl.
  template <typename ViewOf>
  void bind(Launch& launch, Literal name, bool writes, const ViewOf& view_of) const {
    std::array<int64_t, 2> addresses{};
    for (int64_t direction = 0; direction < layer_.directions; ++direction) {
      const View& view = view_of(direction);
      addresses[direction] =
          view.defined() ? launch.reach(view, writes ? gpu::Use::Update : gpu::Use::Read) : 0;
    }
    launch.words(name, addresses);
  }
  void bind(Launch& launch, Literal name, bool writes, const std::array<View, 2>& views) const {
    bind(launch, name, writes, [&](int64_t d) -> const View& { return views[d]; });
  }
  void bind(Launch& launch, Literal name, bool writes, const View& state) const {
    bind(launch, name, writes, [&](int64_t d) { return of_direction(state, d); });
  }
  void bind(Launch& launch, Literal name, bool writes, const View& matrix, Steps steps) const {
    bind(launch, name, writes,
         [&](int64_t d) { return during(steps, d, of_direction(matrix, d)); });
  }
  /// `result` has the directions side by side.
  void bind_result(Launch& launch, bool writes, const View& result, Steps steps) const {
    bind(launch, "result", writes,
         [&](int64_t d) { return during(steps, d, blocks(result, d, 1)); });
    launch.index("result_stride", result.defined() ? result.strides[1] : 0);
    if (device_starts_.defined()) {
      bind(launch, "starts", kReads, [&](int64_t d) {
        return device_starts_.narrow(0, earliest_time(steps, d), steps.count + 1);
      });
    }
  }

  const RecurrentLayer& layer_;
  int64_t lines_ = 0;
  std::vector<int64_t> starts_;  ///< each time's first line, if the sequence is packed
  View device_starts_;
  c10::SmallVector<at::Tensor, RecurrentLayer::kMostTensors + 2> kept_;
  View input_;
  std::array<View, 2> input_weights_;
  std::array<View, 2> weights_;
  bool vector_ = true;
};

}  // namespace torch_vk::ops
