// The multi-class and multi-label margin losses.

#include <ATen/native/LossMulti.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/reduce/team.h"
#include "generated/loss.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"
#include "ops/loss/reduction.h"

namespace torch_vk::ops {
namespace {

using OptionalTensor = std::optional<at::Tensor>;

constexpr FaultKind kBadMarginLabel{FaultKind::Raises::RuntimeError,
                                    "target {value} is out of range for {limit} classes"};

View as_matrix(const View& tensor) { return tensor.with_rank(2); }

/// A checked batch, as margin.glsl sees it.
class Margins {
 public:
  /// With one label for each sample.
  Margins(const at::Tensor& self, const at::Tensor& target, const at::Scalar& p,
          const at::Scalar& margin, const OptionalTensor& weight)
      : self_(self), power_(p.toInt()), margin_(margin) {
    TORCH_CHECK(power_ == 1 || power_ == 2, "only p == 1 and p == 2 supported");
    at::native::multi_margin_loss_shape_check(samples_, classes_, self.dim(), self, target, weight);
    check_dtype(weight, self.scalar_type());
    labels_ = View(target).with_rank(1).unsqueeze(1);
    weight_ = View(weight).with_rank(1);
  }

  /// With a list of labels for each sample.
  Margins(const at::Tensor& self, const at::Tensor& target) : self_(self), listed_(true) {
    at::native::multilabel_margin_loss_shape_check(samples_, classes_, self.dim(), self, target);
    labels_ = as_matrix(target);
  }

  at::Tensor forward(int64_t reduction, bool batched, const View& is_label = {}) const {
    const bool by_teams = !listed_ && has_many_classes() && samples_ >= tuning().compute_units;
    const at::Tensor terms =
        allocate_tensor({samples_, by_teams ? 1 : classes_}, widened(self_.scalar_type()));
    if (by_teams) {
      run_teams(start("ops/loss/margin_labels.comp", terms, classes_));
    } else {
      start("ops/loss/margin.comp", terms, classes_)
          .output("is_label", as_matrix(is_label), Describe::Strides)
          .run_over(terms);
    }
    return reduce_losses(batched ? terms.sum(1) : terms.sum(), reduction, self_.scalar_type());
  }

  at::Tensor backward(const at::Tensor& grad_output, int64_t reduction,
                      const View& is_label = {}) const {
    check_dtype(grad_output, self_.scalar_type());
    at::Tensor grad_input = allocate_tensor(self_.sizes(), self_.scalar_type());
    const auto start_backward = [&](Source kernel) {
      Launch launch = start(kernel, grad_input, classes_ * loss_divisor(reduction, samples_));
      launch.input("is_label", as_matrix(is_label), Describe::Strides)
          .input("grad", View(grad_output).expand(samples_), Describe::Strides);
      return launch;
    };
    start_backward("ops/loss/margin.comp")
        .index("leaves_labels", static_cast<int64_t>(has_many_classes()))
        .run_over(as_matrix(grad_input));
    if (has_many_classes()) {
      run_teams(start_backward("ops/loss/margin_labels.comp"));
    }
    return grad_input;
  }

 private:
  bool has_many_classes() const { return classes_ >= tuning().margin_team_classes; }

  void run_teams(Launch launch) const {
    const Teams teams(samples_, kWorkgroupSize, /*strided=*/false, /*share=*/1, kWorkgroupSize);
    teams.bind(launch).run_workgroups(teams.workgroups());
  }

  Launch start(Source kernel, const at::Tensor& result, int64_t divisor) const {
    check_dtype(labels_, at::kLong);
    Launch launch(kernel, self_.scalar_type());
    launch.define("LISTED", static_cast<int64_t>(listed_))
        .define("POWER", power_)
        .input("scores", as_matrix(self_))
        .input("labels", labels_)
        .input("weight", weight_, Describe::Strides)
        .output("result", as_matrix(result), Describe::Strides)
        .scalar("margin", checked_cast(margin_, widened(self_.scalar_type())))
        .scalar("divisor", divisor)
        .may_fault(kBadMarginLabel);
    return launch;
  }

  const at::Tensor& self_;
  View labels_;
  View weight_;
  bool listed_ = false;
  int64_t power_ = 1;
  at::Scalar margin_ = 1;
  int64_t samples_ = 0;
  int64_t classes_ = 0;
};

}  // namespace

at::Tensor multi_margin_loss(const at::Tensor& self, const at::Tensor& target, const at::Scalar& p,
                             const at::Scalar& margin, const OptionalTensor& weight,
                             int64_t reduction) {
  return Margins(self, target, p, margin, weight).forward(reduction, target.dim() > 0);
}

at::Tensor& multi_margin_loss_out(const at::Tensor& self, const at::Tensor& target,
                                  const at::Scalar& p, const at::Scalar& margin,
                                  const OptionalTensor& weight, int64_t reduction,
                                  at::Tensor& out) {
  return copy_result(ops::multi_margin_loss(self, target, p, margin, weight, reduction), out);
}

at::Tensor multi_margin_loss_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                      const at::Tensor& target, const at::Scalar& p,
                                      const at::Scalar& margin, const OptionalTensor& weight,
                                      int64_t reduction) {
  return Margins(self, target, p, margin, weight).backward(grad_output, reduction);
}

at::Tensor& multi_margin_loss_backward_grad_input(const at::Tensor& grad_output,
                                                  const at::Tensor& self, const at::Tensor& target,
                                                  const at::Scalar& p, const at::Scalar& margin,
                                                  const OptionalTensor& weight, int64_t reduction,
                                                  at::Tensor& grad_input) {
  return copy_result(Margins(self, target, p, margin, weight).backward(grad_output, reduction),
                     grad_input);
}

std::tuple<at::Tensor, at::Tensor> multilabel_margin_loss_forward(const at::Tensor& self,
                                                                  const at::Tensor& target,
                                                                  int64_t reduction) {
  const at::Tensor is_target = allocate_tensor(target.sizes(), self.scalar_type());
  return {Margins(self, target).forward(reduction, self.dim() > 1, is_target), is_target};
}

std::tuple<at::Tensor&, at::Tensor&> multilabel_margin_loss_forward_output(const at::Tensor& self,
                                                                           const at::Tensor& target,
                                                                           int64_t reduction,
                                                                           at::Tensor& output,
                                                                           at::Tensor& is_target) {
  const auto [loss, listed] = ops::multilabel_margin_loss_forward(self, target, reduction);
  return {copy_result(loss, output), copy_result(listed, is_target)};
}

at::Tensor multilabel_margin_loss_backward(const at::Tensor& grad_output, const at::Tensor& self,
                                           const at::Tensor& target, int64_t reduction,
                                           const at::Tensor& is_target) {
  check_shape("is_target", is_target, target.sizes());
  check_dtype(is_target, self.scalar_type());
  return Margins(self, target).backward(grad_output, reduction, is_target);
}

at::Tensor& multilabel_margin_loss_backward_grad_input(const at::Tensor& grad_output,
                                                       const at::Tensor& self,
                                                       const at::Tensor& target, int64_t reduction,
                                                       const at::Tensor& is_target,
                                                       at::Tensor& grad_input) {
  return copy_result(
      ops::multilabel_margin_loss_backward(grad_output, self, target, reduction, is_target),
      grad_input);
}

}  // namespace torch_vk::ops
