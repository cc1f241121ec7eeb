// segment_reduce. PyTorch hands over contiguous tensors.

#include <ATen/core/Tensor.h>
#include <ATen/native/SegmentReduce.h>
#include <ATen/ops/cat.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/index/indexing.h"
#include "engines/reduce/team.h"

namespace torch_vk::ops {
namespace {

using at::native::ReductionType;
using Initial = std::optional<at::Scalar>;

constexpr FaultKind kBadSegment{FaultKind::Raises::RuntimeError,
                                "segment {value} does not lie within the {limit} elements"};

/// Its name in reducers.glsl.
Literal reducer_of(ReductionType reduction) {
  switch (reduction) {
    case ReductionType::PROD:
      return "REDUCE_PRODUCT";
    case ReductionType::MAX:
      return "REDUCE_MAX";
    case ReductionType::MIN:
      return "REDUCE_MIN";
    default:
      return "REDUCE_SUM";
  }
}

/// `data`, cut along the last dimension of `bounds` at the positions that this holds.
class Segments {
 public:
  Segments(const at::Tensor& data, const at::Tensor& cuts, bool are_lengths)
      : data_(data), axis_(cuts.dim() - 1), result_sizes_(data.sizes()) {
    check_index_dtype(cuts);
    TORCH_CHECK(axis_ >= 0 && axis_ < data.dim() &&
                    cuts.sizes().slice(0, axis_) == data.sizes().slice(0, axis_),
                "segment_reduce: segments of shape ", cuts.sizes(), " do not fit data of shape ",
                data.sizes());
    result_sizes_[axis_] = 1;
    bounds_ = are_lengths
                  ? at::cat({cuts.new_zeros(at::IntArrayRef(result_sizes_).slice(0, axis_ + 1)),
                             cuts.cumsum(-1)},
                            -1)
                  : cuts;
    result_sizes_[axis_] = bounds_.size(-1) - 1;
  }

  at::IntArrayRef result_sizes() const { return result_sizes_; }
  View folded(const at::Tensor& tensor) const { return View(tensor).around(axis_, axis_); }

  void run(Launch& launch, ReductionType reduction, const Initial& initial) const {
    const View data = folded(data_);
    const int64_t count = result_sizes_[axis_];
    const Teams teams(c10::multiply_integers(result_sizes_),
                      data.sizes[1] / std::max<int64_t>(count, 1), data.sizes[2] > 1);
    if (initial) {
      launch.scalar("initial", *initial);
    }
    teams.bind(launch)
        .define(reducer_of(reduction), 1)
        .define("MEAN", static_cast<int64_t>(reduction == ReductionType::MEAN))
        .may_fault(kBadSegment)
        .divisors("shape", {count, data.sizes[2]})
        .input("data", data)
        .input("bounds", View(bounds_).restride({data.sizes[0], count + 1}, {count + 1, 1}),
               Describe::Strides)
        .run_workgroups(teams.workgroups());
  }

 private:
  at::Tensor data_;
  at::Tensor bounds_;
  int64_t axis_;
  at::DimVector result_sizes_;
};

template <bool kLengths>
at::Tensor reduce_segments(ReductionType reduction, const at::Tensor& data, const at::Tensor& cuts,
                           int64_t /*axis*/, const Initial& initial) {
  const Segments segments(data, cuts, kLengths);
  at::Tensor result = allocate_tensor(segments.result_sizes(), data.scalar_type());
  Launch launch("ops/index/segments_forward.comp", data.scalar_type());
  launch.define("IN_FLIGHT", 2 * tuning().loads_in_flight)
      .output("result", segments.folded(result), Describe::Strides);
  segments.run(launch, reduction, initial);
  return result;
}

template <bool kLengths>
at::Tensor reduce_segments_backward(const at::Tensor& grad, const at::Tensor& result,
                                    const at::Tensor& data, ReductionType reduction,
                                    const at::Tensor& cuts, int64_t /*axis*/,
                                    const Initial& initial) {
  const Segments segments(data, cuts, kLengths);
  for (const at::Tensor& tensor : {grad, result}) {
    check_dtype(tensor, data.scalar_type());
    check_shape("the output and its gradient", tensor, segments.result_sizes());
  }
  at::Tensor grad_data = data.new_zeros(data.sizes());
  Launch launch("ops/index/segments_backward.comp", data.scalar_type());
  launch.input("grad", segments.folded(grad), Describe::Strides)
      .input("result", segments.folded(result), Describe::Strides)
      .output("grad_data", segments.folded(grad_data), Describe::Strides);
  segments.run(launch, reduction, initial);
  return grad_data;
}

}  // namespace
}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(_segment_reduce_lengths_stub, torch_vk::ops::reduce_segments<true>)
REGISTER_PRIVATEUSE1_DISPATCH(_segment_reduce_offsets_stub, torch_vk::ops::reduce_segments<false>)
REGISTER_PRIVATEUSE1_DISPATCH(_segment_reduce_lengths_backward_stub,
                              torch_vk::ops::reduce_segments_backward<true>)
REGISTER_PRIVATEUSE1_DISPATCH(_segment_reduce_offsets_backward_stub,
                              torch_vk::ops::reduce_segments_backward<false>)
}  // namespace at::native
