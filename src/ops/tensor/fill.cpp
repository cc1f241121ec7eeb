// Constants, ranges and triangles.

#include <ATen/native/Fill.h>
#include <ATen/native/RangeUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/linspace.h>

#include "backend/dtypes.h"
#include "generated/tensor.h"
#include "ops/elementwise/elementwise.h"

namespace torch_vk::ops {
namespace {

void fill(at::TensorIterator& iter, const at::Scalar& value) {
  elementwise(iter, iter.dtype(), "args.value", {{"value", checked_cast(value, iter.dtype())}});
}

/// Fills `out` in row-major order with an expression of `index`.
at::Tensor& fill_sequence(at::Tensor& out, int64_t length, at::ScalarType dtype, Literal expression,
                          std::initializer_list<NamedScalar> scalars) {
  TORCH_CHECK_NOT_IMPLEMENTED(out.scalar_type() != at::kBool,
                              "ranges are not implemented for Bool");
  if (out.numel() != length) {
    at::native::resize_output(out, {length});
  }
  const DenseOutput dense(out);
  elementwise(iterate({dense.tensor()}, {}), dtype, expression, scalars);
  dense.write_back();
  return out;
}

void keep_triangle(const at::Tensor& self, int64_t diagonal, const at::Tensor& out, bool upper) {
  if (out.numel() == 0) {
    return;
  }
  const int64_t rows = out.size(-2);
  const int64_t columns = out.size(-1);
  const at::Tensor input = self.reshape({-1, rows, columns});
  const DenseOutput dense(out);
  const View target = View(dense.tensor()).restride(input.sizes(), {rows * columns, columns, 1});
  Launch("tensor/triangle.comp", out.scalar_type())
      .define("UPPER", static_cast<int64_t>(upper))
      .index("diagonal", std::clamp(diagonal, -rows, columns))
      .input("source", input, Describe::Strides)
      .output("target", target, Describe::Strides)
      .run_over(target);
  dense.write_back();
}

}  // namespace

at::Tensor& arange_start_out(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                             at::Tensor& out) {
  const int64_t length = out.scalar_type() == at::kLong
                             ? at::native::compute_arange_size<int64_t>(start, end, step)
                             : at::native::compute_arange_size<double>(start, end, step);
  return fill_sequence(out, length, out.scalar_type(), "args.start + args.step * T(index)",
                       {{"start", start}, {"step", step}});
}

at::Tensor& linspace_out(const at::Scalar& start, const at::Scalar& end, int64_t steps,
                         at::Tensor& out) {
  TORCH_CHECK(steps >= 0, "number of steps must be non-negative");
  if (!out.is_floating_point()) {  // the CPU truncates a float64 ramp between integer ends
    const at::ScalarType dtype = out.scalar_type();
    at::Tensor ramp = out.new_empty({steps}, at::kDouble);
    at::linspace_out(ramp, checked_cast(start, dtype), checked_cast(end, dtype), steps);
    if (out.numel() != steps) {
      at::native::resize_output(out, {steps});
    }
    return out.copy_(ramp.view(out.sizes()));
  }
  const double step =
      steps > 1 ? (end.toDouble() - start.toDouble()) / static_cast<double>(steps - 1) : 0;
  // Each half counts from its own end, so that both ends are exact.
  return fill_sequence(out, steps, out.scalar_type(),
                       "index < max(args.count / 2, 1) ? args.start + args.step * T(index)"
                       " : args.end - args.step * T(args.count - 1 - index)",
                       {{"start", start}, {"end", end}, {"step", step}});
}

at::Tensor& eye_m_out(int64_t n, int64_t m, at::Tensor& out) {
  TORCH_CHECK(n >= 0, "n must be greater or equal to 0, got ", n);
  TORCH_CHECK(m >= 0, "m must be greater or equal to 0, got ", m);
  out.resize_({n, m}).zero_().diagonal().fill_(1);
  return out;
}

at::Tensor& eye_out(int64_t n, at::Tensor& out) { return eye_m_out(n, n, out); }

void tril_out(const at::Tensor& self, int64_t diagonal, const at::Tensor& out) {
  keep_triangle(self, diagonal, out, /*upper=*/false);
}

void triu_out(const at::Tensor& self, int64_t diagonal, const at::Tensor& out) {
  keep_triangle(self, diagonal, out, /*upper=*/true);
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(fill_stub, torch_vk::ops::fill)
}
