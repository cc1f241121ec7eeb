// lstm and gru with one autograd node a layer. PyTorch's own loop over cells takes every call that
// these do not: it raises the errors, and is made of operators that all transforms understand.

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/gru_native.h>
#include <ATen/ops/lstm_native.h>
#include <c10/util/accumulate.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include "backend/operator_scope.h"
#include "generated/rnn.h"
#include "gpu/registry.h"
#include "ops/rnn/recurrence.h"
#include "ops/rnn/sequence.h"
#include "ops/rnn/unfused.h"

namespace torch_vk::ops {
namespace {

using Tensors = std::vector<at::Tensor>;
using torch::autograd::AutogradContext;

constexpr c10::DispatchKey kAutocast = c10::DispatchKey::AutocastPrivateUse1;

/// The arguments of lstm, which has two states, or of gru. Results are the output and the states.
struct Network {
  at::Tensor input;
  at::TensorList states;
  at::TensorList parameters;
  bool has_bias;
  int64_t layers;
  double dropout;
  bool train;
  bool bidirectional;
  SequenceLayout layout;

  int64_t directions() const { return bidirectional ? 2 : 1; }
  int64_t parameters_per_direction() const { return has_bias ? 4 : 2; }
};

Tensors run_cell_by_cell(const Network& net, bool is_lstm) {
  const auto call = [&](const auto& function, const auto& states) {
    const auto results =
        net.layout.is_packed()
            ? function(net.input, net.layout.batch_sizes, states, net.parameters, net.has_bias,
                       net.layers, net.dropout, net.train, net.bidirectional)
            : function(net.input, states, net.parameters, net.has_bias, net.layers, net.dropout,
                       net.train, net.bidirectional, net.layout.batch_first);
    return std::apply([](const auto&... each) { return Tensors{each...}; }, results);
  };
  if (is_lstm) {
    return call([](const auto&... all) { return at::native::lstm(all...); }, net.states);
  }
  return call([](const auto&... all) { return at::native::gru(all...); }, net.states[0]);
}

/// Whether it is a plain tensor, and no mode or transform wants to see its use.
bool is_plain(const at::Tensor& tensor) {
  return !at::isTensorSubclassLike(tensor) && !tensor.is_nested() && !tensor.is_neg() &&
         !tensor._is_zerotensor() && !tensor._fw_grad(/*level=*/0).defined() &&
         !c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::FuncTorchDynamicLayerFrontMode);
}

/// The backward pass as operators that can be differentiated and transformed in their turn.
Tensors differentiate_cell_by_cell(const RecurrentLayer& layer, const Tensors& grads) {
  const bool create_graph = at::GradMode::is_enabled();
  const at::AutoGradMode recording(true);
  // Aliases keep the derivatives partial where one tensor is, or depends on, another.
  Tensors aliases;
  Tensors variables;
  for (const at::Tensor& tensor : layer.tensors) {
    aliases.push_back(tensor.alias());
    if (tensor.requires_grad()) {
      variables.push_back(aliases.back());
    }
  }
  const Tensors results =
      run_cell_by_cell({.input = aliases[0],
                        .states = at::TensorList(aliases).slice(1, layer.states),
                        .parameters = at::TensorList(aliases).slice(1 + layer.states),
                        .has_bias = layer.has_bias(),
                        .layers = 1,
                        .train = true,
                        .bidirectional = layer.directions == 2,
                        .layout = layer.layout},
                       layer.is_lstm());
  Tensors used;
  Tensors upstream;
  for (size_t i = 0; i < results.size(); ++i) {
    if (grads[i].defined()) {
      used.push_back(results[i]);
      upstream.push_back(grads[i]);
    }
  }
  const Tensors found = torch::autograd::grad(used, variables, upstream, create_graph, create_graph,
                                              /*allow_unused=*/true);
  Tensors all;
  auto next = found.begin();
  for (const at::Tensor& tensor : layer.tensors) {
    all.push_back(tensor.requires_grad() ? *next++ : at::Tensor());
  }
  return all;
}

struct LayerFunction : torch::autograd::Function<LayerFunction> {
  static Tensors forward(AutogradContext* context, at::TensorList tensors,
                         const SequenceLayout& layout) {
    Tensors results = run_layer({tensors, layout}, /*saves=*/true);
    Tensors saved = tensors.vec();
    saved.push_back(std::move(results.back()));
    results.pop_back();
    context->save_for_backward(std::move(saved));
    context->saved_data["batch_first"] = layout.batch_first;
    context->saved_data["batch_sizes"] = layout.batch_sizes;
    context->set_materialize_grads(false);
    return results;
  }

  static Tensors backward(AutogradContext* context, const Tensors& grads) {
    const Tensors saved = context->get_saved_variables();
    const RecurrentLayer layer(at::TensorList(saved).slice(0, saved.size() - 1),
                               {context->saved_data["batch_first"].toBool(),
                                context->saved_data["batch_sizes"].toTensor()});
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(kAutocast);
    Tensors results(layer.tensors.size());
    if (std::ranges::any_of(grads, &at::Tensor::defined)) {
      const auto suits = [](const at::Tensor& grad) { return !grad.defined() || is_plain(grad); };
      results = !at::GradMode::is_enabled() && std::ranges::all_of(grads, suits)
                    ? differentiate(*context, layer, saved.back(), grads)
                    : differentiate_cell_by_cell(layer, grads);
    }
    results.emplace_back();  // for the layout
    return results;
  }

  static Tensors differentiate(const AutogradContext& context, const RecurrentLayer& layer,
                               const at::Tensor& workspace, const Tensors& grads) {
    const OperatorScope scope("rnn_backward", {}, workspace);
    std::bitset<RecurrentLayer::kMostTensors> wanted;
    for (size_t i = 0; i < layer.tensors.size(); ++i) {
      wanted[i] = context.needs_input_grad(i);
    }
    return run_layer_backward(layer, workspace, grads, wanted);
  }
};

/// The dtype that the tensor has after autocast.
at::ScalarType working_dtype(const at::Tensor& tensor) {
  const bool casts = at::autocast::is_autocast_enabled(at::kPrivateUse1) &&
                     at::autocast::is_eligible(tensor, at::kPrivateUse1);
  return casts ? at::autocast::get_autocast_dtype(at::kPrivateUse1) : tensor.scalar_type();
}

/// The number of sequences in the input, or 0 if it is malformed or empty.
int64_t batch_size(const Network& net) {
  const at::Tensor& sizes = net.layout.batch_sizes;
  if (net.input.dim() != (sizes.defined() ? 2 : 3) || net.input.numel() == 0) {
    return 0;
  }
  if (!sizes.defined()) {
    return net.input.size(net.layout.batch_first ? 0 : 1);
  }
  if (!is_plain(sizes) || !sizes.is_cpu() || sizes.scalar_type() != at::kLong || sizes.dim() != 1 ||
      sizes.numel() == 0 || !sizes.is_contiguous()) {
    return 0;
  }
  const at::IntArrayRef values(sizes.const_data_ptr<int64_t>(), sizes.numel());
  const int64_t lines = net.input.size(0);
  const bool valid = std::ranges::is_sorted(values, std::greater()) && values.back() > 0 &&
                     values.front() <= lines && c10::sum_integers(values) == lines;
  return valid ? values.front() : 0;
}

bool has_kernels(const at::Tensor& input) {
  return input.is_floating_point() && has_fused_cell(input) &&
         gpu::device(input.device().index()).capabilities().shared_memory_bytes >=
             kRecurrenceSharedBytes;
}

/// False also for a bad call, and for an LSTM with projections.
bool runs_by_layer(const Network& net, bool is_lstm) {
  const at::Tensor& input = net.input;
  if (!is_plain(input) || !has_kernels(input) || net.states.size() != (is_lstm ? 2 : 1) ||
      !is_plain(net.states[0]) || net.states[0].dim() != 3 || net.states[0].numel() == 0) {
    return false;
  }
  const int64_t cells = net.states[0].size(0);
  if (cells % net.directions() != 0 || net.layers != cells / net.directions() ||
      std::ssize(net.parameters) != cells * net.parameters_per_direction()) {
    return false;
  }
  const at::ScalarType dtype = working_dtype(input);
  const auto fits = [&](const at::Tensor& tensor, at::IntArrayRef sizes) {
    return tensor.defined() && is_plain(tensor) && tensor.device() == input.device() &&
           working_dtype(tensor) == dtype && tensor.sizes() == sizes;
  };
  const int64_t hidden = net.states[0].size(2);
  const int64_t gates = (is_lstm ? 4 : 3) * hidden;
  const int64_t batch = batch_size(net);
  bool all_fit = true;
  for (const at::Tensor& state : net.states) {
    all_fit &= fits(state, {cells, batch, hidden});
  }
  for (int64_t cell = 0; cell < cells; ++cell) {
    const at::TensorList own = net.parameters.slice(cell * net.parameters_per_direction());
    const int64_t features = cell < net.directions() ? input.size(-1) : net.directions() * hidden;
    all_fit &= fits(own[0], {gates, features}) && fits(own[1], {gates, hidden}) &&
               (!net.has_bias || (fits(own[2], {gates}) && fits(own[3], {gates})));
  }
  return all_fit;
}

Tensors apply_layer(Tensors tensors, const SequenceLayout& layout) {
  const at::ScalarType dtype = working_dtype(tensors[0]);
  for (at::Tensor& tensor : tensors) {
    if (tensor.scalar_type() != dtype) {
      tensor = at::autocast::cached_cast(dtype, tensor, at::kPrivateUse1);
    }
  }
  const bool records =
      at::GradMode::is_enabled() && !c10::InferenceMode::is_enabled() &&
      std::ranges::any_of(tensors, [](const at::Tensor& tensor) { return tensor.requires_grad(); });
  return records ? LayerFunction::apply(at::TensorList(tensors), layout)
                 : run_layer({tensors, layout}, /*saves=*/false);
}

Tensors run_network(const Network& net, bool is_lstm) {
  if (!runs_by_layer(net, is_lstm)) {
    return run_cell_by_cell(net, is_lstm);
  }
  const OperatorScope scope(is_lstm ? "lstm" : "gru", {}, net.input);
  const int64_t count = net.directions() * net.parameters_per_direction();
  SequenceLayout layout = net.layout;
  if (layout.is_packed()) {
    layout.batch_sizes = layout.batch_sizes.clone();
  }
  at::Tensor sequence = net.input;
  std::array<Tensors, 2> final_states;
  for (int64_t layer = 0; layer < net.layers; ++layer) {
    Tensors tensors;
    tensors.reserve(RecurrentLayer::kMostTensors);
    tensors.push_back(layer > 0 && net.train && net.dropout != 0
                          ? at::dropout(sequence, net.dropout, /*train=*/true)
                          : sequence);
    for (const at::Tensor& state : net.states) {
      tensors.push_back(
          net.layers == 1 ? state : state.narrow(0, layer * net.directions(), net.directions()));
    }
    std::ranges::copy(net.parameters.slice(layer * count, count), std::back_inserter(tensors));
    Tensors results = apply_layer(std::move(tensors), layout);
    if (net.layers == 1) {
      return results;
    }
    sequence = results[0];
    for (size_t state = 0; state < net.states.size(); ++state) {
      final_states[state].push_back(results[1 + state]);
    }
  }
  Tensors results{sequence};
  for (size_t state = 0; state < net.states.size(); ++state) {
    results.push_back(at::cat(final_states[state]));
  }
  return results;
}

SequenceLayout packed_layout(const at::Tensor& batch_sizes) {
  TORCH_CHECK(batch_sizes.defined(), "batch_sizes must be a tensor");
  return {.batch_sizes = batch_sizes};
}

// A layer's two passes as operators, for the graphs of torch.compile.

RecurrentLayer checked_layer(at::TensorList tensors, bool batch_first) {
  TORCH_CHECK(tensors.size() > 3 && tensors[1].dim() == 3, "A recurrent layer lacks tensors");
  const size_t states = tensors[2].dim() == 3 ? 2 : 1;
  const Network net{.input = tensors[0],
                    .states = tensors.slice(1, states),
                    .parameters = tensors.slice(1 + states),
                    .has_bias = tensors.back().dim() == 1,
                    .layers = 1,
                    .bidirectional = tensors[1].size(0) == 2,
                    .layout = {.batch_first = batch_first}};
  const auto is_cast = [&](const at::Tensor& x) { return x.dtype() == net.input.dtype(); };
  TORCH_CHECK(runs_by_layer(net, states == 2) && std::ranges::all_of(tensors, is_cast),
              "The tensors of a recurrent layer do not fit each other");
  return {tensors, net.layout};
}

Tensors recurrent_layer(at::TensorList tensors, bool batch_first, bool saves) {
  const OperatorScope scope("recurrent_layer", {.same_device = true}, tensors);
  const c10::impl::ExcludeDispatchKeyGuard plain(kAutocast);
  return run_layer(checked_layer(tensors, batch_first), saves);
}

/// Gives only the gradients of the tensors at the positions `wanted`.
Tensors recurrent_layer_backward(at::TensorList tensors, bool batch_first,
                                 const at::Tensor& workspace, at::TensorList grads,
                                 at::IntArrayRef wanted) {
  const OperatorScope scope("recurrent_layer", {.same_device = true}, tensors, workspace, grads);
  const c10::impl::ExcludeDispatchKeyGuard plain(kAutocast);
  const RecurrentLayer layer = checked_layer(tensors, batch_first);
  TORCH_CHECK(std::ssize(grads) == 1 + layer.states, "Each result needs a gradient");
  std::bitset<RecurrentLayer::kMostTensors> bits;
  std::ranges::for_each(wanted, [&](int64_t position) { bits.set(position); });
  const Tensors all = run_layer_backward(layer, workspace, grads, bits);
  Tensors results;
  std::ranges::transform(wanted, std::back_inserter(results), [&](int64_t i) { return all.at(i); });
  return results;
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("recurrent_layer(Tensor[] tensors, bool batch_first, bool saves) -> Tensor[]");
  library.def(
      "recurrent_layer_backward(Tensor[] tensors, bool batch_first, Tensor workspace, "
      "Tensor[] grads, int[] wanted) -> Tensor[]");
}

TORCH_LIBRARY_IMPL(torch_vk, PrivateUse1, library) {
  library.impl("recurrent_layer", &recurrent_layer);
  library.impl("recurrent_layer_backward", &recurrent_layer_backward);
}

}  // namespace

std::tuple<at::Tensor, at::Tensor, at::Tensor> lstm_input(const at::Tensor& input,
                                                          at::TensorList hx, at::TensorList params,
                                                          bool has_biases, int64_t num_layers,
                                                          double dropout, bool train,
                                                          bool bidirectional, bool batch_first) {
  const SequenceLayout layout{.batch_first = batch_first};
  const Tensors results = run_network(
      {input, hx, params, has_biases, num_layers, dropout, train, bidirectional, layout},
      /*is_lstm=*/true);
  return {results[0], results[1], results[2]};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> lstm_data(
    const at::Tensor& data, const at::Tensor& batch_sizes, at::TensorList hx, at::TensorList params,
    bool has_biases, int64_t num_layers, double dropout, bool train, bool bidirectional) {
  const SequenceLayout layout = packed_layout(batch_sizes);
  const Tensors results =
      run_network({data, hx, params, has_biases, num_layers, dropout, train, bidirectional, layout},
                  /*is_lstm=*/true);
  return {results[0], results[1], results[2]};
}

std::tuple<at::Tensor, at::Tensor> gru_input(const at::Tensor& input, const at::Tensor& hx,
                                             at::TensorList params, bool has_biases,
                                             int64_t num_layers, double dropout, bool train,
                                             bool bidirectional, bool batch_first) {
  const SequenceLayout layout{.batch_first = batch_first};
  const Tensors results = run_network(
      {input, hx, params, has_biases, num_layers, dropout, train, bidirectional, layout},
      /*is_lstm=*/false);
  return {results[0], results[1]};
}

std::tuple<at::Tensor, at::Tensor> gru_data(const at::Tensor& data, const at::Tensor& batch_sizes,
                                            const at::Tensor& hx, at::TensorList params,
                                            bool has_biases, int64_t num_layers, double dropout,
                                            bool train, bool bidirectional) {
  const SequenceLayout layout = packed_layout(batch_sizes);
  const Tensors results =
      run_network({data, hx, params, has_biases, num_layers, dropout, train, bidirectional, layout},
                  /*is_lstm=*/false);
  return {results[0], results[1]};
}

}  // namespace torch_vk::ops
