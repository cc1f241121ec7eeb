// Constants and triangles.

#include <ATen/ScalarOps.h>
#include <ATen/native/Fill.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/ops/fill_native.h>
#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>

#include "backend/allocator.h"
#include "backend/overlap.h"
#include "engines/elementwise/elementwise.h"
#include "generated/tensor.h"
#include "kernel/current_device.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

/// The CPU lets a single 16-bit or 8-bit float overflow, and so where() and indexing take -1e9.
at::Scalar for_one_element(const at::Scalar& value, at::ScalarType dtype) {
  return at::isReducedFloatingType(dtype)
             ? at::detail::scalar_tensor_static(value, dtype, at::kCPU).item()
             : value;
}

void fill(at::TensorIterator& iter, const at::Scalar& number) {
  const at::ScalarType dtype = iter.dtype();
  const at::Scalar value = iter.numel() == 1 ? for_one_element(number, dtype) : number;
  if (is_computable(dtype)) {
    elementwise(iter, dtype, "op_identity", {checked_cast(value, dtype)});
    return;
  }
  // The host encodes the number, and a copy repeats its bits. Some dtypes can only be zeroed.
  const bool zero = value.isIntegral(/*includeBool=*/true) && !value.toBool();
  const at::Tensor encoded = zero ? at::zeros({}, dtype) : at::full({}, value, dtype);
  iter.output().copy_(encoded.to(iter.device()));
}

void keep_triangle(const at::Tensor& self, int64_t diagonal, const at::Tensor& out, bool upper) {
  if (out.numel() == 0) {
    return;
  }
  const int64_t rows = out.size(-2);
  const int64_t columns = out.size(-1);
  if (has_shared_elements(out)) {  // only in place
    const at::Tensor kept = allocate_tensor({rows, columns}, at::kBool).fill_(true);
    keep_triangle(kept, diagonal, kept, upper);
    out.masked_fill_(kept.logical_not_(), 0);
    return;
  }
  const at::Tensor input = self.reshape({-1, rows, columns});
  const DenseOutput dense(out);
  const View target = View(dense.tensor()).restride(input.sizes(), {rows * columns, columns, 1});
  Launch("ops/tensor/triangle.comp", out.scalar_type())
      .define("UPPER", static_cast<int64_t>(upper))
      .index("diagonal", std::clamp(diagonal, -rows, columns))
      .input("source", input, Describe::Strides)
      .output("target", target, Describe::Strides)
      .run_over(target);
  dense.write_back();
}

at::Tensor triangle_indices(int64_t rows, int64_t columns, int64_t diagonal,
                            std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                            bool upper) {
  at::native::check_args(rows, columns, layout);
  TORCH_CHECK_NOT_IMPLEMENTED(dtype != at::kBool, "indices are not implemented for Bool");
  // The upper triangle is what the lower one, a diagonal further down, leaves out.
  const int64_t last_lower = std::clamp(diagonal, -rows, columns) - static_cast<int64_t>(upper);
  const int64_t lower_size = at::native::get_tril_size(rows, columns, last_lower);
  const int64_t count = upper ? rows * columns - lower_size : lower_size;
  const at::Tensor indices = allocate_tensor({2, count}, dtype.value_or(at::kLong));
  if (count == 0) {
    return indices;
  }
  const int64_t top = upper ? 0 : std::max<int64_t>(-last_lower, 0);
  const int64_t left = upper ? std::max<int64_t>(last_lower + 1, 0) : 0;
  const int64_t bottom = upper ? std::min(rows, columns - last_lower - 1) : rows;
  const int64_t right = upper ? columns : std::min(columns, rows + last_lower);
  Launch("ops/tensor/triangle_indices.comp", at::kLong)
      .define("UPPER", static_cast<int64_t>(upper))
      .scalar("top", top)
      .scalar("left", left)
      .scalar("columns", columns)
      .scalar("last_lower", last_lower)
      .output("indices", indices, Describe::Strides)
      .run_over(View(indices).restride({bottom - top, right - left}, {0, 0}));
  return indices;
}

}  // namespace

// PyTorch's own would check the range of a value on the host, which the CPU only casts.
at::Tensor& fill_Tensor(at::Tensor& self, const at::Tensor& value) {
  return at::native::fill_(self, value.is_cpu() ? value.to(self.scalar_type()) : value);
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

at::Tensor tril_indices(int64_t row, int64_t col, int64_t offset,
                        std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                        std::optional<at::Device> /*device*/, std::optional<bool> /*pin_memory*/) {
  return triangle_indices(row, col, offset, dtype, layout, /*upper=*/false);
}

at::Tensor triu_indices(int64_t row, int64_t col, int64_t offset,
                        std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                        std::optional<at::Device> /*device*/, std::optional<bool> /*pin_memory*/) {
  return triangle_indices(row, col, offset, dtype, layout, /*upper=*/true);
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(fill_stub, torch_vk::ops::fill)
}
