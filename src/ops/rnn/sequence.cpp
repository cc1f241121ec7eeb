// Whatever does not depend on the step before is one product over the whole sequence. Matrices here
// are [direction or 1, line, column], with a line for each time and sample, in that order.

#include "ops/rnn/sequence.h"

#include "backend/allocator.h"
#include "ops/matrix/product.h"
#include "ops/rnn/recurrence.h"

namespace torch_vk::ops {
namespace {

using enum RecurrentLayer::Parameter;
using Route = Recurrence::Route;

constexpr bool kReads = false;
constexpr bool kWrites = true;
/// A line of the workspace has four gates and then the states before the step.
constexpr int64_t kSavedGates = 4;

/// The steps of one launch, counted in the order in which each direction takes them.
struct Steps {
  int64_t first;
  int64_t count;
};

View of_direction(const View& view, int64_t direction) { return view.narrow(0, direction, 1); }

/// result = a * b transposed + addend
void multiply_into(const View& result, const View& a, const View& b, const View& addend = {}) {
  multiply({.a = a, .b = b, .epilogue = {.result = result, .addend = addend}});
}

/// What both passes share: the layer's tensors, in the layouts that the kernels need.
class Pass {
 protected:
  explicit Pass(const RecurrentLayer& layer) : layer_(layer), lines_(layer.steps * layer.batch) {
    View input = sequence(layer.tensors[0], layer.features);
    const bool has_lines =
        layer.steps == 1 || layer.batch == 1 || input.strides[0] == layer.batch * input.strides[1];
    if (!has_lines || input.strides[2] != 1) {
      const at::Tensor& given = layer.tensors[0];
      input = keep((layer.batch_first ? given.transpose(0, 1) : given).contiguous());
    }
    input_ = input.restride({1, lines_, layer.features},
                            {0, input.strides[layer.batch == 1 ? 0 : 1], 1});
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
  /// [time, sample, width]
  View sequence(const View& view, int64_t width) const {
    return checked(layer_.batch_first ? view.transpose(0, 1) : view,
                   {layer_.steps, layer_.batch, width});
  }

  /// In memory time comes first, as it does on the CPU.
  at::Tensor allocate_sequence(int64_t width) const {
    const int64_t step = layer_.batch * width;
    return layer_.batch_first ? allocate_strided_tensor({layer_.batch, layer_.steps, width},
                                                        {width, step, 1}, layer_.dtype)
                              : allocate_tensor({layer_.steps, layer_.batch, width}, layer_.dtype);
  }
  View as_lines(const View& allocated) const {
    return allocated.restride({1, lines_, allocated.sizes[2]}, {0, allocated.sizes[2], 1});
  }
  at::Tensor allocate_blocks(int64_t lines, int64_t blocks) const {
    return allocate_tensor({layer_.directions, lines, blocks * layer_.hidden}, layer_.dtype);
  }
  View blocks(const View& matrix, int64_t first, int64_t count) const {
    return matrix.narrow(2, first * layer_.hidden, count * layer_.hidden);
  }

  int64_t earliest_time(Steps steps, int64_t direction) const {
    return direction == 0 ? steps.first : layer_.steps - steps.first - steps.count;
  }
  View during(Steps steps, int64_t direction, const View& matrix) const {
    return matrix.narrow(1, earliest_time(steps, direction) * layer_.batch,
                         steps.count * layer_.batch);
  }

  const RecurrentLayer& layer_;
  int64_t lines_;
  c10::SmallVector<at::Tensor, RecurrentLayer::kMostTensors + 2> kept_;
  View input_;
  std::array<View, 2> input_weights_;
  std::array<View, 2> weights_;
  bool vector_ = true;
};

class ForwardPass : Pass {
 public:
  // A single step does not repay a launch for the input's product, nor for staying resident.
  ForwardPass(const RecurrentLayer& layer, bool saves)
      : Pass(layer),
        recurrence_(layer, layer.hidden + (layer.steps == 1 ? layer.features : 0), layer.steps > 1),
        saves_(saves),
        projects_(layer.steps == 1 && recurrence_.route() == Route::Tiled) {}

  std::vector<at::Tensor> run() {
    std::vector<at::Tensor> results;
    results.reserve(layer_.states + 2);
    result_ = as_lines(results.emplace_back(allocate_sequence(layer_.directions * layer_.hidden)));
    for (int64_t state = 0; state < layer_.states; ++state) {
      initial_[state] = dense(layer_.tensors[1 + state]);
      final_[state] = results.emplace_back(allocate_blocks(layer_.batch, 1));
    }
    if (saves_) {
      saved_ = results.emplace_back(allocate_blocks(lines_, kSavedGates + layer_.states));
    } else if (!projects_) {
      saved_ = keep(allocate_blocks(lines_, layer_.gates));
    }
    if (recurrence_.route() == Route::Separate) {
      product_ = keep(allocate_blocks(layer_.batch, layer_.gates));
    }
    vector_ &= initial_[0].is_vectorizable(2, 4);
    for (int64_t direction = 0; direction < layer_.directions; ++direction) {
      prepare(direction);
    }
    const int64_t most = recurrence_.steps_per_launch();
    for (int64_t first = 0; first < layer_.steps; first += most) {
      advance({first, std::min(most, layer_.steps - first)});
    }
    return results;
  }

 private:
  void prepare(int64_t direction) {
    if (layer_.has_bias()) {
      input_biases_[direction] = dense(layer_.tensors[layer_.position(direction, InputBias)]);
      hidden_biases_[direction] = dense(layer_.tensors[layer_.position(direction, HiddenBias)]);
    }
    if (projects_) {
      vector_ &= input_.is_vectorizable(2, 4) && input_weights_[direction].is_vectorizable(2, 4);
    } else {
      multiply_into(blocks(of_direction(saved_, direction), 0, layer_.gates), input_,
                    input_weights_[direction]);
    }
  }

  void advance(Steps steps) const {
    const bool begins = steps.first == 0;
    const auto old_hidden = [&](int64_t d) {
      return begins ? of_direction(initial_[0], d)
                    : during({steps.first - 1, 1}, d, blocks(result_, d, 1));
    };
    Launch launch("rnn/sequence.comp", layer_.dtype);
    const auto bind = [&](Literal name, bool writes, const auto& view_of) {
      recurrence_.bind(launch, name, writes, view_of);
    };
    if (product_.defined()) {
      for (int64_t d = 0; d < layer_.directions; ++d) {
        multiply_into(of_direction(product_, d), old_hidden(d), weights_[d]);
      }
      bind("product", kReads, [&](int64_t d) { return of_direction(product_, d); });
    } else {
      bind("weight", kReads, [&](int64_t d) { return weights_[d]; });
    }
    if (projects_) {
      bind("input_weight", kReads, [&](int64_t d) { return input_weights_[d]; });
      launch.input("source", input_, Describe::Address)
          .index("source_stride", input_.strides[1])
          .index("features", layer_.features);
    }
    const View& old_memory = begins ? initial_[1] : final_[1];
    bind("input_bias", kReads, [&](int64_t d) { return input_biases_[d]; });
    bind("hidden_bias", kReads, [&](int64_t d) { return hidden_biases_[d]; });
    bind("old_hidden", kReads, old_hidden);
    bind("old_memory", kReads, [&](int64_t d) { return of_direction(old_memory, d); });
    bind("new_hidden", kWrites, [&](int64_t d) { return of_direction(final_[0], d); });
    bind("new_memory", kWrites, [&](int64_t d) { return of_direction(final_[1], d); });
    bind("saved", kWrites, [&](int64_t d) { return during(steps, d, of_direction(saved_, d)); });
    bind("result", kWrites, [&](int64_t d) { return during(steps, d, blocks(result_, d, 1)); });
    launch.define("LANES", recurrence_.lanes())
        .index("old_hidden_stride", begins ? layer_.hidden : result_.strides[1])
        .index("saved_stride", saved_.defined() ? saved_.sizes[2] : 0)
        .index("saves", static_cast<int64_t>(saves_));
    recurrence_.run(launch, steps.count, vector_);
  }

  Recurrence recurrence_;
  bool saves_;
  bool projects_;  ///< the step multiplies the input too; otherwise it finds that in `saved_`
  std::array<View, 2> input_biases_;
  std::array<View, 2> hidden_biases_;
  std::array<View, 2> initial_;
  std::array<View, 2> final_;
  View result_;
  View saved_;
  View product_;
};

class BackwardPass : Pass {
 public:
  using Wanted = std::bitset<RecurrentLayer::kMostTensors>;

  BackwardPass(const RecurrentLayer& layer, const at::Tensor& workspace, Wanted wanted)
      : Pass(layer),
        recurrence_(layer, layer.hidden, /*may_reside=*/true),
        wanted_(wanted),
        results_(layer.tensors.size()),
        saved_(checked(dense(workspace),
                       {layer.directions, lines_, (kSavedGates + layer.states) * layer.hidden})),
        input_side_(layer.is_lstm() ? 0 : layer.gates),
        grad_gates_tensor_(allocate_blocks(lines_, input_side_ + layer.gates)),
        grad_gates_(grad_gates_tensor_) {}

  std::vector<at::Tensor> run(at::TensorList grads) {
    grad_result_ = sequence(grads[0], layer_.directions * layer_.hidden);
    for (int64_t state = 0; state < layer_.states; ++state) {
      grad_final_[state] =
          checked(dense(grads[1 + state]), {layer_.directions, layer_.batch, layer_.hidden});
      grad_initial_[state] = results_[1 + state] = allocate_blocks(layer_.batch, 1);
    }
    const int64_t most = recurrence_.steps_per_launch();
    for (int64_t end = layer_.steps; end > 0; end -= most) {
      const int64_t count = std::min(most, end);
      retreat({end - count, count});
    }
    if (recurrence_.route() == Route::Tiled && wanted_[1]) {
      retreat({0, 0});
    }
    if (wanted_[0]) {
      find_input_gradient();
    }
    for (int64_t direction = 0; direction < layer_.directions; ++direction) {
      find_parameter_gradients(direction);
    }
    return std::move(results_);
  }

 private:
  View gate_gradients(int64_t direction, int64_t side) const {
    return blocks(of_direction(grad_gates_, direction), side, layer_.gates);
  }

  /// The kernel's states and result are their gradients.
  void retreat(Steps steps) const {
    const int64_t end = steps.first + steps.count;
    const bool begins = end == layer_.steps;
    const std::array<View, 2>& grad_new = begins ? grad_final_ : grad_initial_;
    Launch launch("rnn/sequence_backward.comp", layer_.dtype);
    const auto bind = [&](Literal name, bool writes, const auto& view_of) {
      recurrence_.bind(launch, name, writes, view_of);
    };
    bind("weight", kReads, [&](int64_t d) { return weights_[d]; });
    bind("later", kReads,
         [&](int64_t d) { return begins ? View() : during({end, 1}, d, gate_gradients(d, 0)); });
    bind("new_hidden", kReads, [&](int64_t d) { return of_direction(grad_new[0], d); });
    bind("new_memory", kReads, [&](int64_t d) { return of_direction(grad_new[1], d); });
    bind("old_hidden", kWrites, [&](int64_t d) { return of_direction(grad_initial_[0], d); });
    bind("old_memory", kWrites, [&](int64_t d) { return of_direction(grad_initial_[1], d); });
    bind("saved", kReads, [&](int64_t d) { return during(steps, d, of_direction(saved_, d)); });
    bind("grad_gates", kWrites,
         [&](int64_t d) { return during(steps, d, of_direction(grad_gates_, d)); });
    bind("result", kReads, [&](int64_t d) {
      return blocks(grad_result_, d, 1).narrow(0, earliest_time(steps, d), steps.count);
    });
    launch
        .indices("result_strides", grad_result_.defined() ? grad_result_.strides : View::Extents(3))
        .index("saved_stride", saved_.sizes[2])
        .index("grad_gates_stride", grad_gates_.sizes[2]);
    recurrence_.run(launch, steps.count, vector_);

    if (recurrence_.route() == Route::Separate) {
      for (int64_t d = 0; d < layer_.directions; ++d) {
        const View grad_hidden = of_direction(grad_initial_[0], d);
        multiply_into(grad_hidden, during(steps, d, gate_gradients(d, 0)),
                      weights_[d].transpose(1, 2), grad_hidden);
      }
    }
  }

  void find_input_gradient() {
    results_[0] = allocate_sequence(layer_.features);
    const View grad = as_lines(results_[0]);
    for (int64_t d = 0; d < layer_.directions; ++d) {
      multiply_into(grad, gate_gradients(d, input_side_), input_weights_[d].transpose(1, 2),
                    d == 0 ? View() : grad);
    }
  }

  void find_parameter_gradients(int64_t direction) {
    const View old_hidden = blocks(of_direction(saved_, direction), kSavedGates, 1);
    at::Tensor sums;
    for (const auto& [weight, bias] :
         {std::pair(InputWeight, InputBias), std::pair(HiddenWeight, HiddenBias)}) {
      const View& source = weight == InputWeight ? input_ : old_hidden;
      const int64_t side = weight == InputWeight ? input_side_ : 0;
      const View grads = gate_gradients(direction, side);
      const size_t weight_at = layer_.position(direction, weight);
      const size_t bias_at = layer_.position(direction, bias);
      bool wants_bias = layer_.has_bias() && wanted_[bias_at];
      if (wanted_[weight_at]) {
        results_[weight_at] = allocate_tensor({grads.sizes[2], source.sizes[2]}, layer_.dtype);
        const View grad_weight = results_[weight_at];
        if (is_short_sum(grad_weight)) {
          View grad_bias;
          if (std::exchange(wants_bias, false)) {
            grad_bias = results_[bias_at] = allocate_tensor({grads.sizes[2]}, layer_.dtype);
          }
          Launch("rnn/parameter_gradients.comp", layer_.dtype)
              .input("grads", grads)
              .input("source", source, Describe::Strides)
              .output("grad_weight", grad_weight, Describe::Strides)
              .output("grad_bias", grad_bias, Describe::Address)
              .run_over(grad_weight);
        } else {
          multiply_into(grad_weight.unsqueeze(0), grads.transpose(1, 2), source.transpose(1, 2));
        }
      }
      if (wants_bias) {
        if (!sums.defined()) {
          sums = grad_gates_tensor_.select(0, direction).sum(0);
        }
        results_[bias_at] = sums.narrow(0, side * layer_.hidden, grads.sizes[2]).clone();
      }
    }
  }

  /// Whether the launches saved matter more than the speed of the matrix core.
  bool is_short_sum(const View& grad_weight) const {
    constexpr int64_t kMostLines = 128;
    constexpr int64_t kMostProductsPerUnit = 128 << 10;
    return lines_ <= kMostLines &&
           lines_ * grad_weight.numel() <=
               kMostProductsPerUnit * current_device().capabilities().compute_units;
  }

  Recurrence recurrence_;
  Wanted wanted_;
  std::vector<at::Tensor> results_;
  View saved_;
  int64_t input_side_;  ///< the block at which the gates' gradients for the input begin
  at::Tensor grad_gates_tensor_;
  View grad_gates_;
  View grad_result_;
  std::array<View, 2> grad_final_;
  std::array<View, 2> grad_initial_;
};

}  // namespace

RecurrentLayer::RecurrentLayer(at::TensorList tensors, bool batch_first)
    : tensors(tensors),
      batch_first(batch_first),
      dtype(tensors[0].scalar_type()),
      steps(tensors[0].size(batch_first ? 1 : 0)),
      batch(tensors[1].size(1)),
      features(tensors[0].size(2)),
      directions(tensors[1].size(0)),
      hidden(tensors[1].size(2)),
      states(tensors[2].dim() == 3 ? 2 : 1),
      gates(is_lstm() ? 4 : 3),
      parameters((std::ssize(tensors) - 1 - states) / directions) {}

std::vector<at::Tensor> run_layer(const RecurrentLayer& layer, bool saves) {
  return ForwardPass(layer, saves).run();
}

std::vector<at::Tensor> run_layer_backward(const RecurrentLayer& layer, const at::Tensor& workspace,
                                           at::TensorList grads,
                                           std::bitset<RecurrentLayer::kMostTensors> wanted) {
  return BackwardPass(layer, workspace, wanted).run(grads);
}

}  // namespace torch_vk::ops
