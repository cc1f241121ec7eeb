#include <ATen/MemoryOverlap.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/baddbmm.h>
#include <ATen/ops/bmm.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/mm.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/matrix/gemm.h"
#include "generated/matrix.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

/// What an operator's `self`, `beta` and `alpha` ask for.
struct Scaling {
  at::Tensor addend;
  at::Scalar beta = 0;
  at::Scalar alpha = 1;
  /// Whether, as in BLAS, neither operand is read if alpha is zero, which hides their NaNs. The
  /// CPU shows them in 16-bit floats.
  bool like_blas = true;
  Function activation;
};

bool is_zero(const at::Scalar& value) { return value.toComplexDouble() == 0.0; }

/// A vector stands for a column.
View as_batch(const View& view) {
  return (view.rank() == 1 ? view.unsqueeze(1) : view).with_rank(3);
}

void check_same_dtype(const char* name, const at::Tensor& first, const at::Tensor& other) {
  TORCH_CHECK(!other.defined() || other.scalar_type() == first.scalar_type(), name,
              ": expected all tensors to have the same dtype, but got ", first.scalar_type(),
              " and ", other.scalar_type());
}

void run_product(const char* name, const at::Tensor& left, const at::Tensor& right,
                 const Scaling& scaling, const at::Tensor& out) {
  const at::ScalarType dtype = left.scalar_type();
  if (out.numel() == 0) {
    return;
  }
  if (left.numel() > 0) {
    check_has_product(name, dtype);
  }
  at::assert_no_internal_overlap(out);

  Gemm product{
      .a = as_batch(left),
      .b = as_batch(right).transpose(1, 2),
      .epilogue = {.result = as_batch(out), .beta = scaling.beta, .function = scaling.activation},
      .allow_bf16x3 = allows_bf16x3(dtype, at::Float32Op::MATMUL)};
  if (!is_zero(scaling.beta)) {
    product.epilogue.addend = as_batch(View(scaling.addend).expand(out.sizes()));
  }
  if (is_zero(scaling.alpha) && scaling.like_blas && !at::isReducedFloatingType(dtype)) {
    product.a = product.a.narrow(2, 0, 0);
    product.b = product.b.narrow(2, 0, 0);
  } else if (left.numel() > 0 && scaling.alpha.toComplexDouble() != 1.0) {
    product.epilogue.alpha = scaling.alpha;
  }
  gemm(product);
}

void matrix_product(const char* name, const at::Tensor& left, const at::Tensor& right,
                    const Scaling& scaling, const at::Tensor& out) {
  for (const at::Tensor* other : {&right, &scaling.addend, &out}) {
    check_same_dtype(name, left, *other);
  }
  run_product(name, left, right, scaling, out);
}

/// Whether `out_dtype` asks for the float32 sums of 16-bit floats. As on CUDA, it may otherwise
/// only repeat the operands' dtype.
bool keeps_sums(const at::Tensor& left, at::ScalarType out_dtype, const at::Tensor& out) {
  check_dtype(out, out_dtype);
  const at::ScalarType dtype = left.scalar_type();
  TORCH_CHECK(out_dtype == dtype ||
                  (out_dtype == at::kFloat && (dtype == at::kHalf || dtype == at::kBFloat16)),
              "out_dtype must be the operands' dtype, or float32 for 16-bit floats, but got ",
              out_dtype, " for ", dtype);
  return out_dtype != dtype;
}

/// These operators have no meta function to check the shapes.
at::Tensor& float32_product(const char* name, int64_t rank, const at::Tensor& left,
                            const at::Tensor& right, const Scaling& scaling, at::Tensor& out) {
  TORCH_CHECK(left.dim() == rank && right.dim() == rank, name, ": expected ", rank,
              "D tensors, but got ", left.dim(), "D and ", right.dim(), "D tensors");
  TORCH_CHECK(left.size(-1) == right.size(-2) && (rank == 2 || left.size(0) == right.size(0)), name,
              ": shapes ", left.sizes(), " and ", right.sizes(), " cannot be multiplied");
  check_same_dtype(name, left, right);
  at::DimVector shape(left.sizes());
  shape.back() = right.size(-1);
  if (const at::Tensor& addend = scaling.addend; addend.defined()) {
    check_same_dtype(name, addend.scalar_type() == at::kFloat ? out : left, addend);
    View(addend).expand(shape);
  }
  at::native::resize_output(out, shape);
  run_product(name, left, right, scaling, out);
  return out;
}

at::Tensor inner_product(const char* name, const at::Tensor& self, const at::Tensor& other) {
  TORCH_CHECK(self.dim() == 1 && other.dim() == 1, name, ": 1D tensors expected, but got ",
              self.dim(), "D and ", other.dim(), "D tensors");
  TORCH_CHECK(self.scalar_type() == other.scalar_type(), name,
              ": expected both vectors to have same dtype, but found ", self.scalar_type(), " and ",
              other.scalar_type());
  TORCH_CHECK(self.numel() == other.numel(), name, ": inconsistent tensor size, got ", self.numel(),
              " and ", other.numel(), " elements");
  check_has_product(name, self.scalar_type());
  at::Tensor result = allocate_tensor({}, self.scalar_type());
  gemm({.a = View(self).with_rank(3),
        .b = View(other).with_rank(3),
        .epilogue = {.result = View(result).with_rank(3)}});
  return result;
}

}  // namespace

void mm_out(const at::Tensor& self, const at::Tensor& mat2, const at::Tensor& out) {
  matrix_product("mm", self, mat2, {}, out);
}

void bmm_out(const at::Tensor& self, const at::Tensor& mat2, const at::Tensor& out) {
  matrix_product("bmm", self, mat2, {}, out);
}

void addmm_out(const at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
               const at::Scalar& beta, const at::Scalar& alpha, const at::Tensor& out) {
  // The meta function leaves the addend's shape unchecked, and it counts even if beta is zero.
  View(self).expand(out.sizes());
  matrix_product("addmm", mat1, mat2, {self, beta, alpha}, out);
}

void _addmm_activation_out(const at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
                           const at::Scalar& beta, const at::Scalar& alpha, bool use_gelu,
                           const at::Tensor& out) {
  const bool fused = out.is_floating_point();
  Scaling scaling{self, beta, alpha};
  if (fused) {
    scaling.activation = use_gelu ? Function("op_gelu") : Function("op_relu");
  }
  View(self).expand(out.sizes());
  matrix_product("addmm", mat1, mat2, scaling, out);
  if (at::Tensor result = out; !fused) {
    use_gelu ? at::gelu_(result) : result.relu_();
  }
}

void baddbmm_out(const at::Tensor& self, const at::Tensor& batch1, const at::Tensor& batch2,
                 const at::Scalar& beta, const at::Scalar& alpha, const at::Tensor& out) {
  matrix_product("baddbmm", batch1, batch2, {self, beta, alpha}, out);
}

at::Tensor& mm_dtype_out(const at::Tensor& self, const at::Tensor& mat2, at::ScalarType out_dtype,
                         at::Tensor& out) {
  return keeps_sums(self, out_dtype, out) ? float32_product("mm", 2, self, mat2, {}, out)
                                          : at::mm_out(out, self, mat2);
}

at::Tensor& bmm_dtype_out(const at::Tensor& self, const at::Tensor& mat2, at::ScalarType out_dtype,
                          at::Tensor& out) {
  return keeps_sums(self, out_dtype, out) ? float32_product("bmm", 3, self, mat2, {}, out)
                                          : at::bmm_out(out, self, mat2);
}

at::Tensor& addmm_dtype_out(const at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
                            at::ScalarType out_dtype, const at::Scalar& beta,
                            const at::Scalar& alpha, at::Tensor& out) {
  return keeps_sums(mat1, out_dtype, out)
             ? float32_product("addmm", 2, mat1, mat2, {self, beta, alpha}, out)
             : at::addmm_out(out, self, mat1, mat2, beta, alpha);
}

at::Tensor& baddbmm_dtype_out(const at::Tensor& self, const at::Tensor& batch1,
                              const at::Tensor& batch2, at::ScalarType out_dtype,
                              const at::Scalar& beta, const at::Scalar& alpha, at::Tensor& out) {
  return keeps_sums(batch1, out_dtype, out)
             ? float32_product("baddbmm", 3, batch1, batch2, {self, beta, alpha}, out)
             : at::baddbmm_out(out, self, batch1, batch2, beta, alpha);
}

at::Tensor mm_dtype(const at::Tensor& self, const at::Tensor& mat2, at::ScalarType out_dtype) {
  at::Tensor out = allocate_tensor({0}, out_dtype);
  return mm_dtype_out(self, mat2, out_dtype, out);
}

at::Tensor bmm_dtype(const at::Tensor& self, const at::Tensor& mat2, at::ScalarType out_dtype) {
  at::Tensor out = allocate_tensor({0}, out_dtype);
  return bmm_dtype_out(self, mat2, out_dtype, out);
}

at::Tensor addmm_dtype(const at::Tensor& self, const at::Tensor& mat1, const at::Tensor& mat2,
                       at::ScalarType out_dtype, const at::Scalar& beta, const at::Scalar& alpha) {
  at::Tensor out = allocate_tensor({0}, out_dtype);
  return addmm_dtype_out(self, mat1, mat2, out_dtype, beta, alpha, out);
}

at::Tensor baddbmm_dtype(const at::Tensor& self, const at::Tensor& batch1, const at::Tensor& batch2,
                         at::ScalarType out_dtype, const at::Scalar& beta,
                         const at::Scalar& alpha) {
  at::Tensor out = allocate_tensor({0}, out_dtype);
  return baddbmm_dtype_out(self, batch1, batch2, out_dtype, beta, alpha, out);
}

void addmv_out(const at::Tensor& self, const at::Tensor& mat, const at::Tensor& vec,
               const at::Scalar& beta, const at::Scalar& alpha, const at::Tensor& out) {
  const at::ScalarType dtype = out.scalar_type();  // unlike addmm's, its factors are rounded to it
  matrix_product("addmv", mat, vec,
                 {self, checked_cast(beta, dtype), checked_cast(alpha, dtype),
                  /*like_blas=*/!mat.is_complex()},
                 out);
}

at::Tensor dot(const at::Tensor& self, const at::Tensor& tensor) {
  return inner_product("dot", self, tensor);
}

at::Tensor vdot(const at::Tensor& self, const at::Tensor& other) {
  return inner_product("vdot", self.conj(), other);
}

at::Tensor& _int_mm_out(const at::Tensor& self, const at::Tensor& mat2, at::Tensor& out) {
  TORCH_CHECK(self.dim() == 2 && mat2.dim() == 2 && self.size(1) == mat2.size(0),
              "_int_mm: shapes ", self.sizes(), " and ", mat2.sizes(), " cannot be multiplied");
  TORCH_CHECK((self.scalar_type() == at::kChar || self.scalar_type() == at::kByte) &&
                  mat2.scalar_type() == at::kChar,
              "_int_mm: expected int8 or uint8 times int8, but got ", self.scalar_type(), " and ",
              mat2.scalar_type());
  check_dtype(out, at::kInt);
  check_shape("out", out, {self.size(0), mat2.size(1)});
  TORCH_CHECK(out.is_contiguous(), "_int_mm: expected out to be contiguous");
  // Integer matrix units need both operands dense along k, and repay a copy.
  const bool packs = self.numel() * mat2.size(1) >= tuning().large_terms &&
                     tuning().int8_mma_depth > 0 && self.size(0) > tuning().gemv_max_vectors;
  const at::Tensor left = packs ? self.contiguous() : self;
  const at::Tensor right = packs ? mat2.t().contiguous() : mat2.t();
  gemm({.a = as_batch(left), .b = as_batch(right), .epilogue = {.result = as_batch(out)}});
  return out;
}

at::Tensor _int_mm(const at::Tensor& self, const at::Tensor& mat2) {
  TORCH_CHECK(self.dim() == 2 && mat2.dim() == 2, "_int_mm: expected two matrices");
  at::Tensor out = allocate_tensor({self.size(0), mat2.size(1)}, at::kInt);
  return ops::_int_mm_out(self, mat2, out);
}

/// As on the CPU, this form adds to what `out` holds.
at::Tensor& _compute_linear_combination_out(const at::Tensor& input, const at::Tensor& coefficients,
                                            at::Tensor& out) {
  return out.add_(ops::_compute_linear_combination(input, coefficients));
}

at::Tensor _compute_linear_combination(const at::Tensor& input, const at::Tensor& coefficients) {
  TORCH_CHECK(input.dim() > 0 && input.numel() > 0, "Empty tensor not supported");
  check_dtype(coefficients, c10::toRealValueType(input.scalar_type()));
  const at::Tensor sums =
      coefficients.to(input.scalar_type()).mm(input.reshape({input.size(0), -1}));
  at::DimVector shape(input.sizes());
  shape[0] = sums.size(0);
  return sums.view(shape);
}

}  // namespace torch_vk::ops
