// Evenly spaced values.

#include <ATen/native/RangeUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/logspace.h>
#include <ATen/ops/pow.h>

#include "engines/elementwise/elementwise.h"
#include "generated/tensor.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

void resize_range(at::Tensor& out, int64_t length) {
  TORCH_CHECK(length >= 0, "number of steps must be non-negative");
  TORCH_CHECK_NOT_IMPLEMENTED(out.scalar_type() != at::kBool,
                              "ranges are not implemented for Bool");
  if (out.numel() != length) {
    at::native::resize_output(out, {length});
  }
}

/// Fills `out` in row-major order with a function of ranges.glsl.
at::Tensor& fill_sequence(at::Tensor& out, int64_t length, Literal function, Scalars scalars) {
  resize_range(out, length);
  const DenseOutput dense(out);
  const at::TensorIterator iter = iterate({dense.tensor()}, {});
  Elementwise(iter, out.scalar_type(), {function, "ops/tensor/ranges.glsl"})
      .with_index()
      .evaluate(scalars);
  dense.write_back();
  return out;
}

/// What the CPU counts in.
at::ScalarType counting_dtype(at::ScalarType dtype) {
  if (!at::isFloatingType(dtype)) {
    return at::kLong;
  }
  return at::isReducedFloatingType(dtype) ? at::kFloat : at::kDouble;
}

at::Tensor& count_from(const at::Scalar& start, const at::Scalar& step, int64_t length,
                       at::Tensor& out) {
  const at::ScalarType counted = counting_dtype(out.scalar_type());
  return fill_sequence(out, length, "arange",
                       {checked_cast(start, counted), checked_cast(step, counted)});
}

at::Tensor& fill_ramp(const at::Scalar& start, const at::Scalar& end, int64_t steps,
                      at::Tensor& out) {
  const c10::complex<double> step =
      (end.toComplexDouble() - start.toComplexDouble()) / static_cast<double>(steps - 1);
  return fill_sequence(out, steps, "linspace", {start, end, step});
}

/// The ramp in the precision that the CPU computes it in. Integers get float64, and whole ends.
at::Tensor wide_ramp(const at::Scalar& start, const at::Scalar& end, int64_t steps,
                     at::Tensor& out) {
  resize_range(out, steps);
  const at::ScalarType dtype = out.scalar_type();
  const bool whole = at::isIntegralType(dtype, /*includeBool=*/true);
  at::Tensor ramp = out.new_empty(out.sizes(), whole ? at::kDouble : widened(dtype));
  return at::linspace_out(ramp, checked_cast(start, dtype), checked_cast(end, dtype), steps);
}

}  // namespace

at::Tensor& arange_start_out(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                             at::Tensor& out) {
  const int64_t length = out.scalar_type() == at::kLong
                             ? at::native::compute_arange_size<int64_t>(start, end, step)
                             : at::native::compute_arange_size<double>(start, end, step);
  return count_from(start, step, length, out);
}

at::Tensor& range_out(const at::Scalar& start, const at::Scalar& end, const at::Scalar& step,
                      at::Tensor& out) {
  at::native::arange_check_bounds(start, end, step);
  const auto value = [&](const at::Scalar& scalar) {
    return out.is_floating_point() ? scalar.toDouble() : std::trunc(scalar.toDouble());
  };
  const double length = (value(end) - value(start)) / value(step) + 1;
  TORCH_CHECK(length < 0x1p63, "invalid size, possible overflow?");
  return count_from(start, step, static_cast<int64_t>(length), out);
}

at::Tensor& linspace_out(const at::Scalar& start, const at::Scalar& end, int64_t steps,
                         at::Tensor& out) {
  if (steps <= 1) {
    resize_range(out, steps);
    return steps == 0 ? out : out.fill_(start);
  }
  if (out.is_floating_point() || out.is_complex()) {
    const at::ScalarType dtype = out.scalar_type();
    return fill_ramp(checked_cast(start, dtype), checked_cast(end, dtype), steps, out);
  }
  return out.copy_(wide_ramp(start, end, steps, out));
}

at::Tensor& logspace_out(const at::Scalar& start, const at::Scalar& end, int64_t steps, double base,
                         at::Tensor& out) {
  const at::Tensor exponents = wide_ramp(start, end, steps, out);
  return out.copy_(at::pow(base, exponents));
}

}  // namespace torch_vk::ops
