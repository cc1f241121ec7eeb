// Whatever does not depend on the step before is one product over the whole sequence.

#include "ops/rnn/sequence.h"

#include "backend/allocator.h"
#include "engines/matrix/gemm.h"
#include "ops/rnn/pass.h"
#include "ops/rnn/recurrence.h"

namespace torch_vk::ops {
namespace {

using Route = Recurrence::Route;

/// A line of the workspace has four gates and then the states before the step.
constexpr int64_t kSavedGates = 4;

class ForwardPass : RecurrentPass {
 public:
  // A single step does not repay a launch for the input's product, nor for staying resident.
  ForwardPass(const RecurrentLayer& layer, bool saves)
      : RecurrentPass(layer),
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
    const int64_t launches = ceil_div(layer_.steps, most);
    // Workgroups read each other's hidden units, so those alternate between two tensors.
    const View spare = launches > 1 ? keep(allocate_blocks(layer_.batch, 1)) : View();
    const View* old_hidden = initial_.data();
    for (int64_t i = 0; i < launches; ++i) {
      const View& new_hidden = (launches - i) % 2 == 1 ? final_[0] : spare;
      advance({i * most, std::min(most, layer_.steps - i * most)}, *old_hidden, new_hidden);
      old_hidden = &new_hidden;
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

  void advance(Steps steps, const View& old_hidden, const View& new_hidden) const {
    Launch launch("ops/rnn/sequence.comp", layer_.dtype);
    if (product_.defined()) {
      for (int64_t d = 0; d < layer_.directions; ++d) {
        multiply_into(active_in(steps, d, product_), active_in(steps, d, old_hidden), weights_[d]);
      }
      bind(launch, "product", kReads, product_);
    } else {
      bind(launch, "weight", kReads, weights_);
    }
    if (projects_) {
      bind(launch, "input_weight", kReads, input_weights_);
      launch.input("source", input_, Describe::Address)
          .index("source_stride", input_.strides[1])
          .index("features", layer_.features);
    }
    bind(launch, "input_bias", kReads, input_biases_);
    bind(launch, "hidden_bias", kReads, hidden_biases_);
    bind(launch, "old_hidden", kReads, old_hidden);
    bind(launch, "old_memory", kReads, steps.first == 0 ? initial_[1] : final_[1]);
    bind(launch, "new_hidden", kWrites, new_hidden);
    bind(launch, "new_memory", kWrites, final_[1]);
    bind(launch, "saved", kWrites, saved_, steps);
    bind_result(launch, kWrites, result_, steps);
    launch.define("LANES", recurrence_.lanes())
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

class BackwardPass : RecurrentPass {
 public:
  using Wanted = std::bitset<RecurrentLayer::kMostTensors>;

  BackwardPass(const RecurrentLayer& layer, const at::Tensor& workspace, Wanted wanted)
      : RecurrentPass(layer),
        recurrence_(layer, layer.hidden, /*may_reside=*/true),
        wanted_(wanted),
        results_(layer.tensors.size()),
        saved_(checked(dense(workspace),
                       {layer.directions, lines_, (kSavedGates + layer.states) * layer.hidden})),
        input_side_(layer.is_lstm() ? 0 : layer.gates),
        grad_gates_tensor_(allocate_blocks(lines_, input_side_ + layer.gates)),
        grad_gates_(grad_gates_tensor_) {}

  std::vector<at::Tensor> run(at::TensorList grads) {
    grad_result_ = lines_of(grads[0], layer_.directions * layer_.hidden);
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
    const Steps later{end, begins ? 0 : 1};
    Launch launch("ops/rnn/sequence_backward.comp", layer_.dtype);
    bind(launch, "weight", kReads, weights_);
    bind(launch, "later", kReads, grad_gates_, later);
    bind(launch, "new_hidden", kReads, grad_new[0]);
    bind(launch, "new_memory", kReads, grad_new[1]);
    bind(launch, "old_hidden", kWrites, grad_initial_[0]);
    bind(launch, "old_memory", kWrites, grad_initial_[1]);
    bind(launch, "saved", kReads, saved_, steps);
    bind(launch, "grad_gates", kWrites, grad_gates_, steps);
    bind_result(launch, kReads, grad_result_, steps);
    launch.words("later_rows", {line_count(later, 0), line_count(later, 1)})
        .index("saved_stride", saved_.sizes[2])
        .index("grad_gates_stride", grad_gates_.sizes[2]);
    recurrence_.run(launch, steps.count, vector_);

    if (recurrence_.route() == Route::Separate) {
      for (int64_t d = 0; d < layer_.directions; ++d) {
        const View grad_hidden = active_in(steps, d, grad_initial_[0]);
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
          Launch("ops/rnn/parameter_gradients.comp", layer_.dtype)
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

  /// Whether the launches saved matter more than the speed of the GEMM engine.
  bool is_short_sum(const View& grad_weight) const {
    return lines_ <= tuning().rnn_short_sum_lines &&
           lines_ * grad_weight.numel() <=
               tuning().rnn_short_sum_terms_per_unit * tuning().compute_units;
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

RecurrentLayer::RecurrentLayer(at::TensorList tensors, SequenceLayout layout)
    : tensors(tensors),
      layout(std::move(layout)),
      dtype(tensors[0].scalar_type()),
      steps(this->layout.is_packed() ? this->layout.batch_sizes.numel()
                                     : tensors[0].size(this->layout.batch_first ? 1 : 0)),
      batch(tensors[1].size(1)),
      features(tensors[0].size(-1)),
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
