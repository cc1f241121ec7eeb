// The optimizers' fused=True.

#include <ATen/ops/empty_like.h>

#include <variant>

#include "backend/argument_checks.h"
#include "engines/elementwise/elementwise.h"
#include "engines/elementwise/lists.h"
#include "generated/foreach.h"

namespace torch_vk::ops {
namespace {

using Use = Column::Use;
using Optional = std::optional<at::Tensor>;
using Rate = std::variant<double, at::Tensor>;

/// Of the columns, after the weights and their gradients.
constexpr size_t kFirstState = 2;

/// What all of the optimizers take.
struct Step {
  at::TensorList weights;
  at::TensorList gradients;
  Rate rate;
  double weight_decay;
  bool maximize;
  Optional grad_scale;
  Optional found_inf;
  at::TensorList counts;  ///< of the steps so far
};

/// A tensor of one element, where and how the kernel reads it. The caller keeps it alive.
at::Tensor single(const Optional& tensor, at::Device device,
                  std::optional<at::ScalarType> dtype = {}) {
  if (!tensor || !tensor->defined()) {
    return {};
  }
  TORCH_CHECK(tensor->numel() == 1, "expected a tensor of one element, but got ", tensor->sizes());
  return tensor->to(device, dtype.value_or(tensor->scalar_type()));
}

/// Runs a row that cannot share a launch, on dense copies of the tensors that need one.
void run_alone(const Launch& kernel, const Columns& columns, size_t row, RowWord word) {
  const at::Tensor& weight = columns[0].tensors[row];
  const at::Tensor like = weight.is_non_overlapping_and_dense() ? weight : at::empty_like(weight);
  std::array<at::Tensor, std::tuple_size_v<Columns>> dense;
  Columns alone = columns;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].tensors.empty()) {
      const at::Tensor& tensor = columns[i].tensors[row];
      // As on CUDA, the state of float32 weights may be kept in bfloat16.
      const bool narrow = i >= kFirstState && tensor.scalar_type() == at::kBFloat16 &&
                          weight.scalar_type() == at::kFloat;
      check_dtype(tensor, narrow ? at::kBFloat16 : weight.scalar_type());
      check_shape("each gradient and state", tensor, weight.sizes());
      TORCH_CHECK(tensor.device() == like.device(),
                  "Expected all tensors to be on the same device");
      dense[i] = !narrow && has_same_dense_layout(tensor, like)
                     ? tensor
                     : at::empty_like(like).copy_(tensor);
      alone[i].tensors = dense[i];
    }
  }
  TORCH_CHECK(can_run_together(alone), "a weight, its gradient and its state must not overlap");
  run_over_rows(kernel, alone, [&](Launch& launch, size_t /*only*/) { return word(launch, row); });
  for (size_t i = 0; i < columns.size(); ++i) {
    if (dense[i].defined() && columns[i].use != Use::Read) {
      columns[i].tensors[row].copy_(dense[i]);
    }
  }
}

void take_step(const Step& step, std::array<at::TensorList, 3> states, Literal function,
               int64_t operands, std::initializer_list<NamedScalar> scalars) {
  if (step.weights.empty()) {
    return;
  }
  const at::Device device = step.weights[0].device();
  const at::Tensor* given_rate = std::get_if<at::Tensor>(&step.rate);
  const bool rate_on_device = given_rate != nullptr && !given_rate->is_cpu();
  const at::Tensor rate = rate_on_device ? single(*given_rate, device) : at::Tensor();
  const at::Tensor grad_scale = single(step.grad_scale, device);
  const at::Tensor found_inf = single(step.found_inf, device);
  std::vector<at::Tensor> counts;
  for (const at::Tensor& count : step.counts) {
    counts.push_back(single(count, device, at::kFloat));
  }
  const auto count_address = [&](Launch& launch, size_t row) {
    return counts.empty() ? 0 : launch.reach(counts.at(row), gpu::Use::Read);
  };

  const auto kernel_for = [&](const at::Tensor& weight) {
    TORCH_CHECK(weight.is_floating_point() && weight.device() == device,
                "fused optimizers need floating-point weights on one device");
    Launch kernel =
        list_kernel(weight.scalar_type(), {function, "ops/foreach/optimizers.glsl"}, operands);
    kernel.input("grad_scale", grad_scale, Describe::Address)
        .input("found_inf", found_inf, Describe::Address)
        .scalar("weight_decay", step.weight_decay)
        .scalar("direction", step.maximize ? -1 : 1);
    if (rate_on_device) {
      kernel.input("rate", rate, Describe::Address);
    } else {
      kernel.constant("rate",
                      given_rate != nullptr ? given_rate->item() : std::get<double>(step.rate));
    }
    for (const auto& [name, value] : scalars) {
      kernel.scalar(name, value);
    }
    return kernel;
  };

  const Columns columns{{{step.weights, Use::Update},
                         {step.gradients, grad_scale.defined() ? Use::Update : Use::Read},
                         {states[0], Use::Update},
                         {states[1], Use::Update},
                         {states[2], Use::Update}}};
  if (can_run_together(columns)) {
    run_over_rows(kernel_for(step.weights[0]), columns, count_address);
    return;
  }
  for (size_t row = 0; row < step.weights.size(); ++row) {
    run_alone(kernel_for(step.weights[row]), columns, row, count_address);
  }
}

void check_lengths(const Step& step, std::initializer_list<at::TensorList> lists) {
  for (const at::TensorList list : lists) {
    TORCH_CHECK(list.size() == step.weights.size(), "expected a list of ", step.weights.size(),
                " tensors, but got one of ", list.size());
  }
}

void adam(const Step& step, at::TensorList means, at::TensorList squares, at::TensorList highest,
          double beta1, double beta2, double epsilon, bool amsgrad, double decoupled_decay) {
  check_lengths(step, {step.gradients, step.counts, means, squares, amsgrad ? highest : means});
  // The host's float64 keeps the digits that 1 - beta would lose in float32.
  take_step(step, {means, squares, amsgrad ? highest : at::TensorList()}, "adam", 5,
            {{"log_beta1", std::log(beta1)},
             {"log_beta2", std::log(beta2)},
             {"rest1", 1 - beta1},
             {"rest2", 1 - beta2},
             {"beta2", beta2},
             {"epsilon", epsilon},
             {"decoupled_decay", decoupled_decay}});
}

void sgd(const Step& step, at::TensorList velocities, double momentum, double dampening,
         bool nesterov, bool is_first) {
  check_lengths(step, {step.gradients, momentum != 0 ? velocities : step.weights});
  take_step(step, {momentum != 0 ? velocities : at::TensorList()}, "sgd", 3,
            {{"momentum", momentum},
             {"undamped", 1 - dampening},
             {"nesterov", nesterov ? 1 : 0},
             {"is_first", is_first ? 1 : 0}});
}

void adagrad(const Step& step, at::TensorList squares, double rate_decay, double epsilon) {
  check_lengths(step, {step.gradients, step.counts, squares});
  take_step(step, {squares}, "adagrad", 3, {{"rate_decay", rate_decay}, {"epsilon", epsilon}});
}

}  // namespace

// Each operator has an overload for a number as the learning rate, and one for a tensor.
#define TORCH_VK_ADAM(name, RateType, coupled_decay, decoupled_decay)                              \
  void name(at::TensorList self, at::TensorList grads, at::TensorList means,                       \
            at::TensorList squares, at::TensorList highest, at::TensorList counts, RateType rate,  \
            double beta1, double beta2, double decay, double epsilon, bool amsgrad, bool maximize, \
            const Optional& grad_scale, const Optional& found_inf) {                               \
    adam({self, grads, rate, coupled_decay, maximize, grad_scale, found_inf, counts}, means,       \
         squares, highest, beta1, beta2, epsilon, amsgrad, decoupled_decay);                       \
  }
TORCH_VK_ADAM(_fused_adam_, double, decay, 0)
TORCH_VK_ADAM(_fused_adam_tensor_lr, const at::Tensor&, decay, 0)
TORCH_VK_ADAM(_fused_adamw_, double, 0, decay)
TORCH_VK_ADAM(_fused_adamw_tensor_lr, const at::Tensor&, 0, decay)

#define TORCH_VK_SGD(name, RateType)                                                            \
  void name(at::TensorList self, at::TensorList grads, at::TensorList velocities, double decay, \
            double momentum, RateType rate, double dampening, bool nesterov, bool maximize,     \
            bool is_first, const Optional& grad_scale, const Optional& found_inf) {             \
    sgd({self, grads, rate, decay, maximize, grad_scale, found_inf}, velocities, momentum,      \
        dampening, nesterov, is_first);                                                         \
  }
TORCH_VK_SGD(_fused_sgd_, double)
TORCH_VK_SGD(_fused_sgd_tensor_lr, const at::Tensor&)

#define TORCH_VK_ADAGRAD(name, RateType)                                                           \
  void name(at::TensorList self, at::TensorList grads, at::TensorList squares,                     \
            at::TensorList counts, RateType rate, double rate_decay, double decay, double epsilon, \
            bool maximize, const Optional& grad_scale, const Optional& found_inf) {                \
    adagrad({self, grads, rate, decay, maximize, grad_scale, found_inf, counts}, squares,          \
            rate_decay, epsilon);                                                                  \
  }
TORCH_VK_ADAGRAD(_fused_adagrad_, double)
TORCH_VK_ADAGRAD(_fused_adagrad_tensor_lr, const at::Tensor&)

}  // namespace torch_vk::ops
