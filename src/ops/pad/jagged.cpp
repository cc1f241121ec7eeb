// Jagged batches to padded ones and back.

#include <c10/util/accumulate.h>

#include "backend/fallback.h"
#include "engines/index/indexing.h"
#include "generated/pad.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadOffset{FaultKind::Raises::RuntimeError,
                               "a sequence cannot start or end at {value}: the limit is {limit}"};

/// The CPU takes only one jagged dimension either, and words the refusal.
bool has_one_jagged_dimension(at::TensorList offsets) {
  return offsets.size() == 1 && offsets[0].dim() == 1 && offsets[0].numel() > 0;
}

void move_rows(const at::Tensor& jagged, const at::Tensor& padded, const at::Tensor& offsets,
               const std::optional<at::Scalar>& padding) {
  check_index_dtype(offsets);
  const int64_t width = c10::multiply_integers(jagged.sizes().slice(1));
  const at::Tensor rows = jagged.reshape({jagged.size(0), width});
  const at::Tensor batch = padded.reshape({padded.size(0), padded.size(1), width});
  Launch launch("ops/pad/jagged.comp", jagged.scalar_type());
  if (padding) {
    launch.input("jagged", rows).result("padded", batch).scalar("padding", *padding);
  } else {
    launch.input("padded", batch).output("jagged", rows);
  }
  launch.define("TO_PADDED", static_cast<int64_t>(padding.has_value()))
      .input("offsets", offsets, Describe::Strides)
      .may_fault(kBadOffset)
      .run_over(batch);
}

}  // namespace

at::Tensor _jagged_to_padded_dense_forward(const at::Tensor& values, at::TensorList offsets,
                                           at::IntArrayRef max_lengths, double padding_value) {
  if (!has_one_jagged_dimension(offsets) || max_lengths.size() != 1 || values.dim() == 0) {
    return call_on_cpu("aten::_jagged_to_padded_dense_forward", "", values, offsets, max_lengths,
                       padding_value)[0]
        .toTensor();
  }
  View::Extents shape{offsets[0].numel() - 1, max_lengths[0]};
  shape.append(values.sizes().begin() + 1, values.sizes().end());
  at::Tensor padded = values.new_empty(shape);
  // The ends of int64 arrive as doubles, of which the upper one does not fit.
  const bool is_largest = values.scalar_type() == at::kLong && padding_value >= 0x1p63;
  move_rows(values, padded, offsets[0],
            is_largest ? at::Scalar(INT64_MAX) : checked_cast(padding_value, values.scalar_type()));
  return padded;
}

at::Tensor _padded_dense_to_jagged_forward(const at::Tensor& dense, at::TensorList offsets,
                                           std::optional<int64_t> total_L) {
  if (!has_one_jagged_dimension(offsets) || dense.dim() < 2 ||
      dense.size(0) != offsets[0].numel() - 1) {
    return call_on_cpu("aten::_padded_dense_to_jagged_forward", "", dense, offsets, total_L)[0]
        .toTensor();
  }
  View::Extents shape(dense.sizes().slice(1));
  shape[0] = total_L ? *total_L : offsets[0][-1].item<int64_t>();
  at::Tensor values = dense.new_zeros(shape);
  move_rows(values, dense, offsets[0], std::nullopt);
  return values;
}

}  // namespace torch_vk::ops
