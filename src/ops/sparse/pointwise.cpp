// Sums, products and masks of two tensors, of which one at least is sparse.

#include <ATen/ExpandUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/native/TypeProperties.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/mul_native.h>
#include <ATen/ops/result_type.h>
#include <ATen/ops/sparse_mask_native.h>

#include "backend/overlap.h"
#include "backend/sparse_tensors.h"
#include "generated/sparse.h"
#include "ops/sparse/entries.h"

namespace torch_vk::ops {
namespace {

at::Tensor as_coo(const at::Tensor& sparse) {
  return sparse.is_sparse() ? sparse : sparse.to_sparse();
}

bool have_same_places(const at::Tensor& a, const at::Tensor& b) {
  const int64_t rank = a.sparse_dim();
  return a.dim() == b.dim() && b.sparse_dim() == rank &&
         a.sizes().slice(0, rank) == b.sizes().slice(0, rank);
}

/// In place, it takes time only for the entries.
void add_to_dense(const at::Tensor& dense, const at::Tensor& coo, const at::Scalar& alpha,
                  at::Tensor& out) {
  const at::ScalarType dtype = c10::promoteTypes(dense.scalar_type(), coo.scalar_type());
  const at::Tensor places = places_of(coo);
  const at::Tensor values = safe_input(coo._values(), out, OnOverlap::Copy).to(dtype);
  at::native::resize_output(out, dense.sizes());
  const bool direct = out.scalar_type() == dtype && (coo.sparse_dim() == 1 || out.is_contiguous());
  const at::Tensor sums = direct ? out : out.new_empty(out.sizes(), dtype);
  sums.copy_(dense);
  View::Extents shape(values.sizes());
  shape[0] = place_count(coo);
  sums.view(shape).index_add_(0, places, values, alpha);
  out.copy_(sums);
}

at::Tensor add_coo(const at::Tensor& a, const at::Tensor& b, const at::Scalar& alpha) {
  const at::ScalarType dtype = c10::promoteTypes(a.scalar_type(), b.scalar_type());
  const at::Tensor scaled = b._values().new_zeros({}, dtype).add(b._values().to(dtype), alpha);
  if (a._nnz() == 0 || b._nnz() == 0) {
    const at::Tensor& only = b._nnz() == 0 ? a : b;
    return make_coo(only._indices().clone(), b._nnz() == 0 ? a._values().clone() : scaled,
                    a.sizes(), only.is_coalesced());
  }
  const at::Tensor both = make_coo(at::cat({a._indices(), b._indices()}, 1),
                                   at::cat({a._values().to(dtype), scaled}), a.sizes(), false);
  // The CPU merges what is in order. Repeated sums must not grow without bound either.
  const bool merges = (a.is_coalesced() && b.is_coalesced()) || both._nnz() > place_count(both);
  return merges ? both.coalesce() : both;
}

/// As on the CPU, only the product of coalesced tensors leaves out the entries that one lacks.
at::Tensor multiply_coo(const at::Tensor& a, const at::Tensor& b) {
  const bool searches_a =
      a.is_coalesced() == b.is_coalesced() ? a._nnz() >= b._nnz() : a.is_coalesced();
  const at::Tensor& kept = searches_a ? b : a;
  const Found found = look_up((searches_a ? a : b).coalesce(), places_of(kept));
  at::Tensor product = kept._values().mul(found.values);
  const std::vector<int64_t> sizes = at::infer_size(a.sizes(), b.sizes());
  if (!kept.is_coalesced()) {
    product.movedim(0, -1).masked_fill_(found.present.logical_not(), 0);
    return make_coo(kept._indices().clone(), product, sizes, false);
  }
  const at::Tensor shared = found.present.nonzero().view(-1);
  return make_coo(kept._indices().index_select(1, shared), product.index_select(0, shared), sizes,
                  true);
}

bool is_plain_compressed(const at::Tensor& tensor) {
  return (tensor.layout() == at::kSparseCsr || tensor.layout() == at::kSparseCsc) &&
         tensor.dim() == 2;
}

}  // namespace

at::Tensor& add_out_sparse(const at::Tensor& self, const at::Tensor& other, const at::Scalar& alpha,
                           at::Tensor& out) {
  const bool fits =
      self.sizes() == other.sizes() && self.layout() == out.layout() &&
      self.device() == other.device() && self.device() == out.device() &&
      c10::canCast(c10::promoteTypes(self.scalar_type(), other.scalar_type()), out.scalar_type());
  if (fits && self.layout() == at::kStrided) {
    add_to_dense(self, as_coo(other), alpha, out);
  } else if (fits && self.is_sparse() && other.is_sparse() &&
             (have_same_places(self, other) || self._nnz() == 0 || other._nnz() == 0)) {
    replace_contents(out, add_coo(self, other, alpha));
  } else if (fits && is_plain_compressed(self) && other.layout() == self.layout()) {
    replace_contents(out, compress_like(add_coo(as_coo(self), as_coo(other), alpha), self));
  } else {
    result_on_cpu("aten::add", "out", self, other, alpha, out);
  }
  return out;
}

at::Tensor& mul_out_sparse(const at::Tensor& self, const at::Tensor& other, at::Tensor& out) {
  if (!self.is_sparse() || !other.is_sparse() || self.dim() == 0 || other.dim() == 0) {
    return at::native::mul_out_sparse_cpu(self, other, out);  // which then only calls operators
  }
  if (!have_same_places(self, other) || self.device() != other.device() ||
      self.device() != out.device()) {
    result_on_cpu("aten::mul", "out", self, other, out);
    return out;
  }
  return replace_contents(out, multiply_coo(self, other));
}

at::Tensor sparse_mask_sparse(const at::Tensor& self, const at::Tensor& mask) {
  if (!self.is_sparse() || !mask.is_sparse() || self.sizes() != mask.sizes() ||
      !have_same_places(self, mask) || self.is_same(mask)) {
    return at::native::sparse_mask(self, mask);  // These need no intersection.
  }
  return make_coo(mask._indices().clone(), look_up(self.coalesce(), places_of(mask)).values,
                  self.sizes(), mask.is_coalesced());
}

/// The other way round: the indices of `self`, with the values of the mask.
at::Tensor _sparse_mask_projection_sparse(const at::Tensor& self, const at::Tensor& mask,
                                          bool accumulate_matches) {
  if (!self.is_sparse() || !mask.is_sparse() || !have_same_places(self, mask) ||
      self.sizes() != mask.sizes() || !(accumulate_matches || mask.is_coalesced())) {
    return result_on_cpu("aten::_sparse_mask_projection", "", self, mask, accumulate_matches);
  }
  return sparse_mask_sparse(mask, self).to(self.scalar_type());
}

}  // namespace torch_vk::ops
