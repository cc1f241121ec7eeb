// Selection by a mask or by counts. Where a size must come back to the host, these wait.

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/searchsorted.h>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/elementwise/elementwise.h"
#include "engines/scan/compaction.h"
#include "generated/index.h"
#include "ops/index/masked.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kBadRepeats{
    FaultKind::Raises::RuntimeError,
    "repeats must not be negative, and must add up to any output_size, but got {value}"};

void check_output(const at::Tensor& out, at::ScalarType dtype) {
  check_dtype(out, dtype);
  at::assert_no_internal_overlap(out);
}

/// Fills as many rows of `out` as there are non-zero elements, or all.
void write_coordinates(const at::Tensor& self, const Compaction& nonzero, const at::Tensor& out) {
  if (out.numel() > 0) {
    nonzero.run(Launch("ops/index/nonzero.comp", at::kLong)
                    .define("RANK", self.dim())
                    .divisors("shape", self.sizes())
                    .output("coordinates", out));
  }
}

Launch masked_move(const at::Tensor& source, const at::Tensor& target, bool unpacks, bool adds) {
  Launch launch("ops/index/masked.comp", source.scalar_type());
  launch.define("UNPACKS", static_cast<int64_t>(unpacks))
      .define("ADDS", static_cast<int64_t>(adds))
      .input("source", source, Describe::Strides)
      .output("target", target, Describe::Strides);
  return launch;
}

void check_mask(const at::Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool, "expected a mask of dtype Bool, but got ",
              mask.scalar_type());
}

}  // namespace

void unpack_into(const at::Tensor& self, const Compaction& selected, const at::Tensor& packed,
                 bool accumulate) {
  if (packed.numel() == 0) {
    return;
  }
  const at::Tensor dense = self.contiguous();
  Launch launch = masked_move(packed, dense.view({-1}), /*unpacks=*/true, accumulate);
  selected.run(launch);
  if (!dense.is_same(self)) {
    self.copy_(dense);
  }
}

at::Tensor& nonzero_out(const at::Tensor& self, at::Tensor& out) {
  check_output(out, at::kLong);
  const Compaction nonzero(self);
  const int64_t count = nonzero.count();
  if (at::native::resize_output(out, {count, self.dim()})) {
    // As on the CPU, some of whose sparse kernels count on it.
    out.as_strided_(out.sizes(), {1, count});
  }
  write_coordinates(self, nonzero, out);
  return out;
}

at::Tensor nonzero(const at::Tensor& self) {
  at::Tensor out = allocate_tensor({0}, at::kLong);
  return nonzero_out(self, out);
}

at::Tensor& nonzero_static_out(const at::Tensor& self, int64_t size, int64_t fill_value,
                               at::Tensor& out) {
  TORCH_CHECK(size >= 0, "nonzero_static: size must not be negative, but got ", size);
  check_output(out, at::kLong);
  at::native::resize_output(out, {size, self.dim()});
  write_coordinates(self, Compaction(self), out.fill_(fill_value));
  return out;
}

at::Tensor nonzero_static(const at::Tensor& self, int64_t size, int64_t fill_value) {
  at::Tensor out = allocate_tensor({0}, at::kLong);
  return nonzero_static_out(self, size, fill_value, out);
}

at::Tensor count_nonzero_dim_IntList(const at::Tensor& self, at::IntArrayRef dim) {
  return self.to(at::kBool).sum(dim);
}

at::Tensor& masked_select_out(const at::Tensor& self, const at::Tensor& mask, at::Tensor& out) {
  check_mask(mask);
  check_output(out, self.scalar_type());
  const auto [values, keep] = at::expand_outplace(self, mask);
  const Compaction selected(*keep);
  const at::Tensor row = values->reshape({-1});
  at::native::resize_output(out, {selected.count()});
  if (out.numel() > 0) {
    Launch launch = masked_move(row, out, /*unpacks=*/false, /*adds=*/false);
    selected.run(launch);
  }
  return out;
}

at::Tensor masked_select(const at::Tensor& self, const at::Tensor& mask) {
  at::Tensor out = allocate_tensor({0}, self.scalar_type());
  return masked_select_out(self, mask, out);
}

at::Tensor& masked_scatter_(at::Tensor& self, const at::Tensor& mask, const at::Tensor& source) {
  at::assert_no_internal_overlap(self);
  check_dtype(source, self.scalar_type());
  check_mask(mask);
  const Compaction selected(*at::expand_inplace(self, mask, "masked_scatter_"));
  const int64_t count = selected.count();
  TORCH_CHECK(count <= source.numel(), "masked_scatter_: the mask selects ", count,
              " elements, but the source has only ", source.numel());
  unpack_into(self, selected, source.reshape({-1}), /*accumulate=*/false);
  return self;
}

at::Tensor repeat_interleave_Tensor(const at::Tensor& repeats, std::optional<int64_t> output_size) {
  const bool int32 = repeats.scalar_type() == at::kInt;
  TORCH_CHECK_NOT_IMPLEMENTED(int32 || repeats.scalar_type() == at::kLong,
                              "repeat_interleave is not implemented for ", repeats.scalar_type());
  TORCH_CHECK(repeats.dim() == 1, "repeat_interleave: repeats must be a vector");
  if (repeats.numel() == 0) {
    TORCH_CHECK(output_size.value_or(0) == 0, "repeat_interleave: no repeats add up to ",
                output_size.value_or(0));
    return repeats.new_empty({0});
  }
  const at::Tensor ends = repeats.cumsum(0);
  const auto pairs = iterate({ends}, {ends, repeats});
  Elementwise(pairs, at::kLong, {"checked_end", "ops/index/checks.glsl"})
      .with_index()
      .may_fault(kBadRepeats)
      .evaluate({output_size ? repeats.numel() - 1 : -1, output_size.value_or(0)});
  const int64_t total = output_size ? *output_size : ends[-1].item<int64_t>();
  return at::searchsorted(ends, at::arange(total, ends.options()), int32, /*right=*/true);
}

}  // namespace torch_vk::ops
