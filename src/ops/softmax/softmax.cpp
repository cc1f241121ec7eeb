#include "generated/softmax.h"

#include <c10/core/WrapDimMinimal.h>

#include <limits>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/reduce/rows.h"

namespace torch_vk::ops {
namespace {

/// The kernels' FORM; forms.glsl has the same numbers.
enum class SoftmaxForm : uint8_t { Plain, Log, Safe };

/// Gives a team to each row along `dim`. The inputs must be contiguous.
void run_along(int64_t dim, Launch& launch, SoftmaxForm form, const at::Tensor& out,
               const View& input, const View& other_input = {}) {
  dim = c10::maybe_wrap_dim(dim, out.dim());
  if (out.numel() == 0) {
    return;
  }
  const DenseOutput dense(out);
  const View rows = View(dense.tensor()).around(dim, dim);
  launch.define("FORM", static_cast<int64_t>(form)).output("result", rows, Describe::Address);
  Rows(rows, {input, other_input}).run(launch);
  dense.write_back();
}

void forward(SoftmaxForm form, const at::Tensor& self, int64_t dim, bool half_to_float,
             const at::Tensor& out) {
  TORCH_CHECK(!half_to_float || self.scalar_type() == at::kHalf,
              "softmax: half_to_float needs float16, but got ", self.scalar_type());
  const at::Tensor logits = self.contiguous();
  Launch launch("ops/softmax/forward.comp", self.scalar_type());
  run_along(dim, launch.input("logits", logits, Describe::Address), form, out, logits);
}

void backward(SoftmaxForm form, const at::Tensor& grad_output, const at::Tensor& output,
              int64_t dim, const at::Tensor& grad_input) {
  check_dtype(output, grad_output.scalar_type());
  const bool half_to_float =
      grad_input.scalar_type() == at::kHalf && grad_output.scalar_type() == at::kFloat;
  check_dtype(grad_input, half_to_float ? at::kHalf : grad_output.scalar_type());
  check_shape("output", output, grad_output.sizes());
  const at::Tensor grad = grad_output.contiguous();
  const at::Tensor saved = output.contiguous();
  Launch launch("ops/softmax/backward.comp", grad.scalar_type());
  launch.input("grad", grad, Describe::Address).input("saved", saved, Describe::Address);
  run_along(dim, launch, form, grad_input, grad, saved);
}

void check_mask(const at::Tensor& mask, const at::Tensor& values) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "Mask should be a boolean tensor");
  check_shape("mask", mask, values.sizes());
}

/// Attention scores [B, H, L, L] may come with a mask of pairs (L, L) or of padded keys (B, L).
at::Tensor spread_mask(const at::Tensor& mask, const at::Tensor& scores,
                       std::optional<int64_t> mask_type) {
  if (mask.dim() != 2 || scores.dim() != 4 || (mask_type != 0 && mask_type != 1)) {
    return mask;
  }
  check_shape("mask", mask, {scores.size(mask_type == 0 ? 2 : 0), scores.size(2)});
  return (mask_type == 0 ? mask : mask.unsqueeze(1).unsqueeze(1)).expand_as(scores);
}

}  // namespace

void _softmax_out(const at::Tensor& self, int64_t dim, bool half_to_float, const at::Tensor& out) {
  forward(SoftmaxForm::Plain, self, dim, half_to_float, out);
}

void _log_softmax_out(const at::Tensor& self, int64_t dim, bool half_to_float,
                      const at::Tensor& out) {
  forward(SoftmaxForm::Log, self, dim, half_to_float, out);
}

at::Tensor _safe_softmax(const at::Tensor& self, int64_t dim, std::optional<at::ScalarType> dtype) {
  const at::ScalarType type = dtype.value_or(self.scalar_type());
  TORCH_CHECK_NOT_IMPLEMENTED(at::isFloatingType(type), "softmax is not implemented for ", type);
  at::Tensor out = allocate_tensor(self.sizes(), type);
  forward(SoftmaxForm::Safe, self.to(type), dim, /*half_to_float=*/false, out);
  return out;
}

at::Tensor _masked_softmax(const at::Tensor& self, const at::Tensor& mask,
                           std::optional<int64_t> dim, std::optional<int64_t> mask_type) {
  const at::Tensor hidden = spread_mask(mask, self, mask_type);
  check_mask(hidden, self);
  at::Tensor out = allocate_tensor(self.sizes(), self.scalar_type());
  forward(SoftmaxForm::Plain, self.masked_fill(hidden, -std::numeric_limits<double>::infinity()),
          dim.value_or(-1), /*half_to_float=*/false, out);
  return out;
}

at::Tensor _masked_softmax_backward(const at::Tensor& grad_output, const at::Tensor& output,
                                    const at::Tensor& mask, std::optional<int64_t> dim) {
  check_mask(mask, grad_output);
  const at::Tensor grad_input = allocate_tensor(grad_output.sizes(), grad_output.scalar_type());
  backward(SoftmaxForm::Plain, grad_output.masked_fill(mask, 0), output, dim.value_or(-1),
           grad_input);
  return grad_input.masked_fill_(mask, 0);
}

void _softmax_backward_data_out(const at::Tensor& grad_output, const at::Tensor& output,
                                int64_t dim, at::ScalarType /*input_dtype*/,
                                const at::Tensor& grad_input) {
  backward(SoftmaxForm::Plain, grad_output, output, dim, grad_input);
}

void _log_softmax_backward_data_out(const at::Tensor& grad_output, const at::Tensor& output,
                                    int64_t dim, at::ScalarType /*input_dtype*/,
                                    const at::Tensor& out) {
  backward(SoftmaxForm::Log, grad_output, output, dim, out);
}

}  // namespace torch_vk::ops
