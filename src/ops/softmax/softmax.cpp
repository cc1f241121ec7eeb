#include "generated/softmax.h"

#include <c10/core/WrapDimMinimal.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "ops/reduce/team.h"

namespace torch_vk::ops {
namespace {

/// The kernels' FORM; rows.glsl has the same numbers.
enum class SoftmaxForm : uint8_t { Plain, Log, Safe };

/// Gives a team to each row along `dim`. The launch's inputs must be contiguous.
void run_over_rows(Launch& launch, SoftmaxForm form, const at::Tensor& out, int64_t dim) {
  dim = c10::maybe_wrap_dim(dim, out.dim());
  if (out.numel() == 0) {
    return;
  }
  const DenseOutput dense(out);
  const View rows = View(dense.tensor()).around(dim, dim);
  const int64_t length = rows.sizes[1];
  const int64_t spacing = rows.sizes[2];
  const int64_t count = rows.sizes[0] * spacing;
  const Teams teams(launch.capabilities(), count, length, /*strided=*/spacing > 1);
  teams.bind(launch)
      .define("FORM", static_cast<int64_t>(form))
      .output("result", rows, Describe::Address)
      .index("rows", count)
      .index("row_length", length)
      .divisors("spacing", spacing)
      .run_groups(teams.groups());
  dense.write_back();
}

void forward(SoftmaxForm form, const at::Tensor& self, int64_t dim, bool half_to_float,
             const at::Tensor& out) {
  TORCH_CHECK(!half_to_float, "softmax with half to float conversion is not supported on vk");
  const at::Tensor logits = self.contiguous();
  Launch launch("softmax/forward.comp", self.scalar_type());
  run_over_rows(launch.input("logits", logits, Describe::Address), form, out, dim);
}

void backward(SoftmaxForm form, const at::Tensor& grad_output, const at::Tensor& output,
              int64_t dim, const at::Tensor& grad_input) {
  check_dtype(output, grad_output.scalar_type());
  check_dtype(grad_input, grad_output.scalar_type());
  check_shape("output", output, grad_output.sizes());
  const at::Tensor grad = grad_output.contiguous();
  const at::Tensor saved = output.contiguous();
  Launch launch("softmax/backward.comp", grad.scalar_type());
  launch.input("grad", grad, Describe::Address).input("saved", saved, Describe::Address);
  run_over_rows(launch, form, grad_input, dim);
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
