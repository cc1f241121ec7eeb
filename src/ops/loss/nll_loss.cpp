// The negative log likelihood. The kernels see scores as [N, C, H, W] and labels as [N, 1, H, W].

#include "ops/loss/nll_loss.h"

#include <ATen/core/Reduction.h>

#include <limits>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/reduce/reduce.h"
#include "generated/loss.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadLabel{FaultKind::Raises::IndexError, "Target {value} is out of bounds."};

View as_scores(const View& tensor) { return tensor.with_rank(2).with_rank(4, 2); }

View as_labels(const View& tensor) { return tensor.with_rank(1).with_rank(4, 1); }

void find_losses(const at::Tensor& self, const Labels& labels, const View& losses,
                 const View& weights, at::ScalarType loss_dtype) {
  const View scores = as_scores(self);
  Launch launch("ops/loss/nll_forward.comp", scores.dtype);
  labels.bind(launch, scores, loss_dtype)
      .input("scores", scores, Describe::Strides)
      .output("losses", as_labels(losses), Describe::Strides)
      .output("weights", weights, Describe::Address)
      .run_over(as_labels(losses));
}

void backward(const at::Tensor& grad_output, const Labels& labels, int64_t reduction,
              const at::Tensor& total_weight, const at::Tensor& grad_input) {
  const View scores = as_scores(grad_input);
  check_dtype(grad_output, scores.dtype);
  check_dtype(total_weight, scores.dtype);
  TORCH_CHECK(total_weight.numel() == 1,
              "expected total_weight to be a single element tensor, got: ", total_weight.sizes());
  if (reduction == at::Reduction::None && grad_input.dim() > 1) {
    check_shape("grad_output", grad_output, labels.target().sizes());
  } else {
    TORCH_CHECK(grad_output.dim() <= 1 && grad_output.numel() == 1,
                "Expected a single element grad_output tensor, but got: ", grad_output.sizes());
  }
  Launch launch("ops/loss/nll_backward.comp", scores.dtype);
  labels.bind_gradient(launch, scores, grad_output, reduction, total_weight)
      .output("grad_input", scores, Describe::Strides)
      .run_over(scores);
}

void check_spatial(const at::Tensor& self, const at::Tensor& target) {
  TORCH_CHECK(target.dim() == 3,
              "only batches of spatial targets supported (3D tensors) but got targets of "
              "dimension: ",
              target.dim());
  TORCH_CHECK(self.dim() == 4,
              "only batches of spatial inputs supported (4D tensors), but got input of "
              "dimension: ",
              self.dim());
  check_dtype(target, at::kLong);
}

}  // namespace

Labels::Labels(at::Tensor target, const at::Tensor& weight, int64_t ignore_index)
    : target_(std::move(target)),
      weight_(weight.defined() ? weight.contiguous() : weight),
      ignore_index_(ignore_index) {}

Launch& Labels::bind(Launch& launch, const View& scores, at::ScalarType loss_dtype) const {
  const int64_t classes = scores.sizes[1];
  const View labels = as_labels(target_);
  TORCH_CHECK(labels.dtype == at::kLong || labels.dtype == at::kByte,
              "expected target dtype to be Long or Byte, but got ", labels.dtype);
  TORCH_CHECK(labels.sizes == scores.narrow(1, 0, 1).sizes,
              "size mismatch (got input: ", at::IntArrayRef(scores.sizes),
              ", target: ", target_.sizes(), ")");
  TORCH_CHECK(!weight_.defined() || weight_.numel() == classes,
              "weight tensor should be defined either for all or no classes");
  check_dtype(weight_, loss_dtype);
  return launch.input("target", labels, Describe::Strides)
      .input("weight", weight_, Describe::Address)
      .scalar("ignore_index", ignore_index_, at::kLong)
      .index("classes", classes)
      .may_fault(kBadLabel);
}

Launch& Labels::bind_gradient(Launch& launch, const View& scores, const at::Tensor& grad_output,
                              int64_t reduction, const at::Tensor& total_weight) const {
  return bind(launch, scores, grad_output.scalar_type())
      .input("grad", as_labels(grad_output).expand(scores.sizes), Describe::Strides)
      .input("total_weight", reduction == at::Reduction::Mean ? View(total_weight) : View(),
             Describe::Address);
}

void find_nll_loss(const at::Tensor& scores, const Labels& labels, int64_t reduction,
                   const at::Tensor& output, const at::Tensor& total_weight) {
  // For a single sample the CPU reports the weight even without a reduction.
  if (reduction == at::Reduction::None && scores.dim() > 1) {
    find_losses(scores, labels, output, {}, output.scalar_type());
    total_weight.zero_();
    return;
  }
  const at::ScalarType wide = widened(scores.scalar_type());
  const at::Tensor losses = allocate_tensor(labels.target().sizes(), wide);
  const at::Tensor weights = allocate_tensor(labels.target().sizes(), wide);
  find_losses(scores, labels, losses, weights, output.scalar_type());

  const bool mean = reduction == at::Reduction::Mean;
  if (losses.numel() == 0) {
    output.fill_(mean ? std::numeric_limits<double>::quiet_NaN() : 0);
    total_weight.zero_();
    return;
  }
  reduce(iterate_reduction({output.view(1), total_weight.view(1)},
                           {losses.view(-1), weights.view(-1)}),
         wide,
         {Reducer::SumPair,
          {},
          mean ? Literal("(out1 = total.second, total.first / total.second)") : kBothSums});
}

// NOLINTBEGIN(performance-unnecessary-value-param): PyTorch chooses these signatures.
void nll_loss_forward_output(const at::Tensor& self, const at::Tensor& target,
                             at::OptionalTensorRef weight, int64_t reduction, int64_t ignore_index,
                             const at::Tensor& output, const at::Tensor& total_weight) {
  find_nll_loss(self, {target, weight.getTensorRef(), ignore_index}, reduction, output,
                total_weight);
}

void nll_loss_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& /*self*/,
                                  const at::Tensor& target, at::OptionalTensorRef weight,
                                  int64_t reduction, int64_t ignore_index,
                                  const at::Tensor& total_weight, const at::Tensor& grad_input) {
  backward(grad_output, {target, weight.getTensorRef(), ignore_index}, reduction, total_weight,
           grad_input);
}
// NOLINTEND(performance-unnecessary-value-param)

std::tuple<at::Tensor, at::Tensor> nll_loss2d_forward(const at::Tensor& self,
                                                      const at::Tensor& target,
                                                      const std::optional<at::Tensor>& weight,
                                                      int64_t reduction, int64_t ignore_index) {
  check_spatial(self, target);
  const at::Tensor output = allocate_tensor(
      reduction == at::Reduction::None ? target.sizes() : at::IntArrayRef(), self.scalar_type());
  const at::Tensor total_weight = allocate_tensor({}, self.scalar_type());
  find_nll_loss(self, {target, weight.value_or(at::Tensor()), ignore_index}, reduction, output,
                total_weight);
  return {output, total_weight};
}

std::tuple<at::Tensor&, at::Tensor&> nll_loss2d_forward_output(
    const at::Tensor& self, const at::Tensor& target, const std::optional<at::Tensor>& weight,
    int64_t reduction, int64_t ignore_index, at::Tensor& output, at::Tensor& total_weight) {
  const auto [loss, total] = ops::nll_loss2d_forward(self, target, weight, reduction, ignore_index);
  return {copy_result(loss, output), copy_result(total, total_weight)};
}

at::Tensor nll_loss2d_backward(const at::Tensor& grad_output, const at::Tensor& self,
                               const at::Tensor& target, const std::optional<at::Tensor>& weight,
                               int64_t reduction, int64_t ignore_index,
                               const at::Tensor& total_weight) {
  check_spatial(self, target);
  at::Tensor grad_input = allocate_tensor(self.sizes(), self.scalar_type());
  backward(grad_output, {target, weight.value_or(at::Tensor()), ignore_index}, reduction,
           total_weight, grad_input);
  return grad_input;
}

at::Tensor& nll_loss2d_backward_grad_input(const at::Tensor& grad_output, const at::Tensor& self,
                                           const at::Tensor& target,
                                           const std::optional<at::Tensor>& weight,
                                           int64_t reduction, int64_t ignore_index,
                                           const at::Tensor& total_weight, at::Tensor& grad_input) {
  return copy_result(ops::nll_loss2d_backward(grad_output, self, target, weight, reduction,
                                              ignore_index, total_weight),
                     grad_input);
}

}  // namespace torch_vk::ops
