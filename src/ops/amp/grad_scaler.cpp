#include "engines/elementwise/elementwise.h"
#include "engines/elementwise/lists.h"
#include "generated/amp.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

constexpr Function kUnscale{"unscale", "ops/amp/unscale.glsl"};

void check_single(const at::Tensor& tensor, const char* name, at::ScalarType dtype) {
  TORCH_CHECK(tensor.numel() == 1 && tensor.scalar_type() == dtype, name,
              " must be a 1-element tensor of dtype ", dtype);
}

}  // namespace

void _amp_foreach_non_finite_check_and_unscale_(at::TensorList self, at::Tensor& found_inf,
                                                const at::Tensor& inv_scale) {
  check_single(found_inf, "found_inf", at::kFloat);
  check_single(inv_scale, "inv_scale", at::kFloat);
  if (const Columns columns{{{self, Column::Use::Update}}}; can_run_together(columns)) {
    run_over_rows(list_kernel(self[0].scalar_type(), kUnscale, 1, 0, LastOperand::Other)
                      .output("found_inf", found_inf, Describe::Address)
                      .input("other", inv_scale, Describe::Address),
                  columns);
    return;
  }
  const at::Tensor factor = inv_scale.view(at::IntArrayRef());
  for (const at::Tensor& gradient : self) {
    TORCH_CHECK(gradient.is_floating_point(), "only floating-point gradients can be unscaled");
    const auto iter = iterate({gradient}, {gradient, factor});
    Elementwise kernel(iter, widened(gradient.scalar_type()), kUnscale);
    kernel.output("found_inf", found_inf, Describe::Address);
    kernel.evaluate();
  }
}

at::Tensor& _amp_update_scale_(at::Tensor& self, at::Tensor& growth_tracker,
                               const at::Tensor& found_inf, double scale_growth_factor,
                               double scale_backoff_factor, int64_t growth_interval) {
  check_single(self, "current_scale", at::kFloat);
  check_single(growth_tracker, "growth_tracker", at::kInt);
  check_single(found_inf, "found_inf", at::kFloat);
  Launch("ops/amp/update_scale.comp", at::kFloat)
      .output("scale", self, Describe::Address)
      .output("streak", growth_tracker, Describe::Address)
      .input("found_inf", found_inf, Describe::Address)
      .scalar("growth", scale_growth_factor)
      .scalar("backoff", scale_backoff_factor)
      .index("interval", growth_interval)
      .run(1);
  return self;
}

}  // namespace torch_vk::ops
