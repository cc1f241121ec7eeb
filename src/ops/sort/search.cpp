// Binary search: searchsorted, bucketize and isin.

#include <ATen/MemoryOverlap.h>
#include <ATen/native/BucketizationUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/result_type.h>

#include "backend/allocator.h"
#include "engines/scan/chunks.h"
#include "engines/sort/order.h"
#include "generated/sort.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

using Side = std::optional<std::string_view>;
using OptionalTensor = std::optional<at::Tensor>;

/// Finishes a launch of search.comp. `sorter` may be undefined.
void search(Launch& launch, const at::Tensor& sequence, const at::Tensor& sorter,
            const at::Tensor& values, const at::Tensor& out) {
  if (out.numel() == 0) {
    return;
  }
  const int64_t rows = c10::multiply_integers(sequence.sizes().slice(0, sequence.dim() - 1));
  const auto as_matrix = [rows](const at::Tensor& tensor) {
    return tensor.defined() ? tensor.reshape({rows, tensor.numel() / rows}) : tensor;
  };
  const DenseOutput dense(out);
  const int64_t count = out.numel();
  // A tree pays if it is full, and if each workgroup looks up more values than it has nodes.
  const int64_t levels = tuning().search_tree_levels;
  const int64_t workgroups = tuning().compute_units * tuning().search_workgroups_per_unit;
  const bool has_tree =
      rows == 1 && sequence.numel() >> levels > 0 && count / workgroups >> levels > 0;
  const Chunks chunks = split_into(has_tree ? workgroups : count, count, kWorkgroupSize);
  launch.define("LEVELS", has_tree ? levels : 0)
      .index("count", count)
      .index("chunk", chunks.length)
      .divisors("columns", count / rows)
      .input("sequence", as_matrix(sequence))
      .input("sorter", as_matrix(sorter), Describe::Strides)
      .input("values", as_matrix(values), Describe::Strides)
      .output("result", dense.tensor(), Describe::Address)
      .run_workgroups(chunks.count);
  dense.write_back();
}

at::Tensor no_positions(bool int32) { return allocate_tensor({0}, int32 ? at::kInt : at::kLong); }

/// A number in the dtype in which it is compared with `sequence`.
at::Tensor as_tensor(const at::Scalar& number, const at::Tensor& sequence) {
  const at::Tensor host = at::native::searchsorted_scalar_tensor(number, at::kCPU);
  return host.to(at::result_type(sequence, number)).to(sequence.device());
}

void check_boundaries(const at::Tensor& boundaries) {
  TORCH_CHECK(boundaries.dim() == 1, "bucketize: boundaries must have 1 dimension, but got ",
              boundaries.dim());
}

}  // namespace

at::Tensor& searchsorted_Tensor_out(const at::Tensor& sorted_sequence, const at::Tensor& self,
                                    bool out_int32, bool right, Side side,
                                    const OptionalTensor& sorter, at::Tensor& out) {
  const at::Tensor order = sorter.value_or(at::Tensor());
  at::native::searchsorted_pre_check(sorted_sequence, self, out, out_int32, right, side, order);
  const at::ScalarType dtype = at::result_type(sorted_sequence, self);
  TORCH_CHECK_NOT_IMPLEMENTED(dtype != at::kBool, "searchsorted is not implemented for Bool");
  at::native::resize_output(out, self.sizes());
  if (order.defined()) {
    at::assert_no_overlap(out, order);
  }
  Launch launch("ops/sort/search.comp", dtype);
  // Negated, so that NaN leads to the right as it does on the CPU.
  launch.define_text("PRECEDES", right || side == "right" ? Literal("!(entry > value)")
                                                          : Literal("!(entry >= value)"));
  search(launch, sorted_sequence.to(dtype), order, self.to(dtype), out);
  return out;
}

at::Tensor searchsorted_Tensor(const at::Tensor& sorted_sequence, const at::Tensor& self,
                               bool out_int32, bool right, Side side,
                               const OptionalTensor& sorter) {
  at::Tensor out = no_positions(out_int32);
  return searchsorted_Tensor_out(sorted_sequence, self, out_int32, right, side, sorter, out);
}

at::Tensor& searchsorted_Scalar_out(const at::Tensor& sorted_sequence, const at::Scalar& self,
                                    bool out_int32, bool right, Side side,
                                    const OptionalTensor& sorter, at::Tensor& out) {
  return searchsorted_Tensor_out(sorted_sequence, as_tensor(self, sorted_sequence), out_int32,
                                 right, side, sorter, out);
}

at::Tensor searchsorted_Scalar(const at::Tensor& sorted_sequence, const at::Scalar& self,
                               bool out_int32, bool right, Side side,
                               const OptionalTensor& sorter) {
  return searchsorted_Tensor(sorted_sequence, as_tensor(self, sorted_sequence), out_int32, right,
                             side, sorter);
}

at::Tensor& bucketize_Tensor_out(const at::Tensor& self, const at::Tensor& boundaries,
                                 bool out_int32, bool right, at::Tensor& out) {
  check_boundaries(boundaries);
  return searchsorted_Tensor_out(boundaries, self, out_int32, right, {}, {}, out);
}

at::Tensor bucketize_Tensor(const at::Tensor& self, const at::Tensor& boundaries, bool out_int32,
                            bool right) {
  at::Tensor out = no_positions(out_int32);
  return bucketize_Tensor_out(self, boundaries, out_int32, right, out);
}

at::Tensor bucketize_Scalar(const at::Scalar& self, const at::Tensor& boundaries, bool out_int32,
                            bool right) {
  return bucketize_Tensor(as_tensor(self, boundaries), boundaries, out_int32, right);
}

void isin_Tensor_Tensor_out(const at::Tensor& elements, const at::Tensor& test_elements,
                            bool /*assume_unique*/, bool invert, const at::Tensor& out) {
  const at::ScalarType dtype = at::result_type(elements, test_elements);
  const at::Tensor members = test_elements.to(dtype).reshape({-1});
  const at::Tensor sorted = sort_rows(members).values;
  Launch launch("ops/sort/search.comp", dtype);
  launch.define_text("PRECEDES", "entry < value").scalar("invert", invert, at::kInt);
  search(launch, sorted, at::Tensor(), elements.to(dtype), out);
}

void isin_Scalar_Tensor_out(const at::Scalar& element, const at::Tensor& test_elements,
                            bool /*assume_unique*/, bool invert, const at::Tensor& out) {
  out.resize_({}).copy_(invert ? test_elements.ne(element).all() : test_elements.eq(element).any());
}

}  // namespace torch_vk::ops
