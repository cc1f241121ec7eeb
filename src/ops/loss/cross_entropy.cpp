// Cross entropy is a log-softmax and a negative log likelihood. Between their backward passes lies
// a gradient as large as the logits and nearly all zeros, which one kernel for both never stores.

#include <ATen/autocast_mode.h>
#include <ATen/core/Reduction.h>
#include <ATen/ops/cross_entropy_loss_native.h>
#include <ATen/ops/log_softmax.h>
#include <ATen/ops/nll_loss2d_backward.h>
#include <torch/csrc/autograd/custom_function.h>

#include "backend/allocator.h"
#include "backend/operator_scope.h"
#include "backend/transforms.h"
#include "engines/reduce/rows.h"
#include "generated/loss.h"
#include "gpu/registry.h"
#include "kernel/dtypes.h"
#include "ops/loss/nll_loss.h"

namespace torch_vk::ops {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// As [N, C, 1, W] and [N, 1, W], the shapes that nll_loss2d takes.
at::Tensor as_images(const at::Tensor& scores) {
  return scores.view({scores.size(0), scores.size(1), 1, -1});
}
at::Tensor as_pixels(const at::Tensor& samples) {
  return samples.reshape({samples.size(0), 1, -1});
}

/// Autocast gives the negative log likelihood float32.
at::ScalarType loss_dtype(const at::Tensor& logits) {
  return at::autocast::is_autocast_enabled(at::kPrivateUse1) ? widened(logits.scalar_type())
                                                             : logits.scalar_type();
}

/// Takes the logits and their log-softmax, and passes its gradient to only one of them: to the
/// logits, unless that gradient must itself be followed.
struct CrossEntropy : torch::autograd::Function<CrossEntropy> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& logits,
                            const at::Tensor& scores, const at::Tensor& target,
                            const std::optional<at::Tensor>& given_weight, int64_t reduction,
                            int64_t ignore_index) {
    const OperatorScope scope("cross_entropy_loss", {}, scores);
    const at::Tensor weight = given_weight.value_or(at::Tensor());
    const bool reduces = reduction != at::Reduction::None;
    at::Tensor loss =
        allocate_tensor(reduces ? at::IntArrayRef() : target.sizes(), loss_dtype(logits));
    const at::Tensor total_weight = allocate_tensor({}, loss.scalar_type());
    find_nll_loss(as_images(scores), {as_pixels(target), weight, ignore_index}, reduction,
                  reduces ? loss : as_pixels(loss), total_weight);
    context->save_for_backward({scores, target, weight, total_weight});
    context->saved_data["reduction"] = reduction;
    context->saved_data["ignore_index"] = ignore_index;
    context->set_materialize_grads(false);
    return loss;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    variable_list results(6);
    if (!grads[0].defined()) {
      return results;
    }
    const variable_list saved = context->get_saved_variables();
    const at::Tensor scores = saved[0].contiguous();
    const at::Tensor target = as_pixels(saved[1]);
    const at::Tensor& weight = saved[2];
    const at::Tensor& total_weight = saved[3];
    const int64_t reduction = context->saved_data["reduction"].toInt();
    const int64_t ignore_index = context->saved_data["ignore_index"].toInt();
    const at::Tensor grad = reduction == at::Reduction::None ? as_pixels(grads[0]) : grads[0];
    if (at::GradMode::is_enabled() || is_transformed(grad)) {
      results[1] = at::nll_loss2d_backward(grad, as_images(scores).to(grad.scalar_type()), target,
                                           weight, reduction, ignore_index, total_weight)
                       .view(scores.sizes());
      return results;
    }

    const OperatorScope scope("cross_entropy_backward", {}, scores);
    results[0] = allocate_tensor(scores.sizes(), scores.scalar_type());
    const View rows = View(results[0]).around(1, 1);
    Launch launch("ops/loss/cross_entropy_backward.comp", scores.scalar_type());
    const Labels labels(target, weight, ignore_index);
    labels.bind_gradient(launch, rows.unsqueeze(2), grad, reduction, total_weight)
        .input("scores", scores, Describe::Address)
        .result("grad_input", rows, Describe::Address);
    Rows(rows, {scores}).run(launch);
    return results;
  }
};

/// Whether the call is large, plain and sound. PyTorch's composite takes, or refuses, all others.
bool can_fuse_cross_entropy(const at::Tensor& logits, const at::Tensor& target,
                            const at::Tensor& weight, int64_t reduction) {
  if (is_transformed(logits) || is_transformed(target) || is_transformed(weight) ||
      !logits.is_privateuseone() || target.device() != logits.device() ||
      !logits.is_floating_point() || target.scalar_type() != at::kLong || logits.dim() < 2 ||
      reduction < at::Reduction::None || reduction > at::Reduction::Sum ||
      !is_computable(logits.scalar_type())) {
    return false;
  }
  const OperatorScope scope("cross_entropy_loss", {}, logits);
  View::Extents samples(logits.sizes());
  samples.erase(samples.begin() + 1);
  return logits.numel() >= tuning().fused_cross_entropy_elements &&
         target.sizes() == at::IntArrayRef(samples) &&
         (!weight.defined() ||
          (weight.device() == logits.device() && weight.scalar_type() == loss_dtype(logits) &&
           weight.dim() == 1 && weight.numel() == logits.size(1) && !weight.requires_grad()));
}

}  // namespace

at::Tensor cross_entropy_loss(const at::Tensor& self, const at::Tensor& target,
                              const std::optional<at::Tensor>& weight, int64_t reduction,
                              c10::SymInt ignore_index, double label_smoothing) {
  if (label_smoothing != 0 || ignore_index.is_symbolic() ||
      !can_fuse_cross_entropy(self, target, weight.value_or(at::Tensor()), reduction)) {
    return at::native::cross_entropy_loss_symint(self, target, weight, reduction,
                                                 std::move(ignore_index), label_smoothing);
  }
  return CrossEntropy::apply(self, at::log_softmax(self, 1, self.scalar_type()), target, weight,
                             reduction, ignore_index.expect_int());
}

}  // namespace torch_vk::ops
