#include "engines/elementwise/elementwise.h"

#include <c10/util/accumulate.h>

#include <algorithm>
#include <bit>

#include "engines/elementwise/broadcasts.h"
#include "engines/elementwise/sweep.h"
#include "kernel/dtypes.h"
#include "kernel/running_operator.h"

namespace torch_vk {
namespace {

bool has_wide_outputs(const at::TensorIteratorBase& iter) {
  bool wide = true;
  for (int output = 0; wide && output < iter.noutputs(); ++output) {
    wide = kVectorWidth * iter.element_size(output) <= tuning().elementwise_store_bytes &&
           operand_view(iter, output).is_vectorizable(0, kVectorWidth);
  }
  return wide;
}

/// The inputs that are dense along another dimension than the outputs.
struct Transposed {
  int64_t dim = 0;
  int64_t inputs = 0;  // a bit for each
};

/// Finds none unless all other operands can be moved by vectors.
Transposed find_transposed(const at::TensorIteratorBase& iter) {
  if (iter.ndim() < 2 || iter.numel() < tuning().min_vectorized_elements ||
      !has_wide_outputs(iter)) {
    return {};
  }
  Transposed found;
  for (int input = 0; input < iter.ninputs(); ++input) {
    if (iter.strides(iter.noutputs() + input)[0] == 0) {
      continue;
    }
    const View view = operand_view(iter, iter.noutputs() + input);
    const int64_t dim = std::ranges::find(view.strides, 1) - view.strides.begin();
    if (dim == view.rank() || !view.is_vectorizable(dim, kVectorWidth) ||
        (dim > 0 && found.dim > 0 && dim != found.dim)) {
      return {};
    }
    if (dim > 0) {
      found = {dim, found.inputs | int64_t{1} << input};
    }
  }
  return found;
}

bool is_vectorizable(const at::TensorIteratorBase& iter, at::ScalarType dtype) {
  return has_wide_inputs(iter, dtype, 0)
             ? has_wide_outputs(iter)
             : !at::isComplexType(dtype) && find_transposed(iter).inputs != 0;
}

/// Whether the operand may hold values that T has and `dtype` lacks.
bool needs_rounding(const at::TensorIteratorBase& iter, int operand, at::ScalarType dtype) {
  const at::ScalarType own = iter.tensor_base(operand).scalar_type();
  return own != dtype && own != at::kBool && widened(dtype) != dtype;
}

/// A bit for each input.
int64_t rounded_inputs(const at::TensorIteratorBase& iter, at::ScalarType dtype) {
  int64_t bits = 0;
  for (int input = 0; input < iter.ninputs(); ++input) {
    bits |= static_cast<int64_t>(needs_rounding(iter, iter.noutputs() + input, dtype)) << input;
  }
  return bits;
}

/// Gives each thread a square block. Returns how many threads that takes.
int64_t bind_blocks(Launch& launch, const at::TensorIteratorBase& iter, Transposed transposed) {
  const int64_t slab = c10::multiply_integers(iter.shape().slice(0, transposed.dim));
  const int64_t bands = ceil_div(slab / kVectorWidth, tuning().transpose_lanes);
  const int64_t lanes = ceil_div(slab / kVectorWidth, bands);
  const int64_t threads = lanes * bands * (iter.numel() / slab / kVectorWidth);
  launch.define("VECTORS", kVectorWidth)
      .define("BLOCK_DIM", transposed.dim)
      .define("TRANSPOSED_INPUTS", transposed.inputs)
      .define("SHARED_INPUTS", broadcast_inputs(iter, transposed.dim, transposed.dim + 1))
      .divisors("slab", slab)
      .divisors("blocks", {lanes, iter.shape()[transposed.dim] / kVectorWidth, bands})
      .index("threads", threads);
  return threads;
}

/// Gives each thread several vectors if there are threads to spare, as memory is only kept busy by
/// many loads at once. Returns how many threads that leaves.
int64_t bind_slabs(Launch& launch, const at::TensorIteratorBase& iter, int64_t width) {
  constexpr int64_t kMostVectors = 4;
  const int64_t threads = iter.numel() / width;
  if (threads < tuning().elementwise_threads_per_unit * tuning().compute_units ||
      iter.ndim() == 0) {
    return threads;
  }
  const int64_t last = iter.ndim() - 1;
  const int64_t size = iter.shape()[last];
  const int64_t step = iter.numel() / size;
  const int64_t steps = ceil_div(kWorkgroupSize * width, step);
  const int64_t bytes = width * iter.element_size(iter.ninputs() > 0 ? iter.noutputs() : 0);
  const auto vectors = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(
      std::min({tuning().elementwise_bytes_per_thread / bytes, size / steps, kMostVectors}))));
  if (vectors < 2) {
    return threads;
  }
  const int64_t fewer = ceil_div(size, vectors * steps) * steps * step / width;
  launch.define("VECTORS", vectors)
      .define("SHARED_INPUTS", broadcast_inputs(iter, last, last + 1))
      .divisors("slab", steps * step)
      .index("slab_steps", steps)
      .index("threads", fewer);

  c10::SmallVector<gpu::Address, 9> inputs;
  for (int input = iter.noutputs(); input < iter.ntensors(); ++input) {
    inputs.push_back(reinterpret_cast<gpu::Address>(iter.data_ptr(input)));
  }
  bind_sweep(launch, ceil_div(fewer, kWorkgroupSize), {inputs.data(), inputs.size()},
             reinterpret_cast<gpu::Address>(iter.data_ptr(0)));
  return fewer;
}

void check_implemented(bool implemented, at::ScalarType dtype) {
  TORCH_CHECK_NOT_IMPLEMENTED(implemented, '"', running_operator(), "\" not implemented for '",
                              dtype, "'");
}

}  // namespace

Elementwise::Elementwise(const at::TensorIteratorBase& iter, at::ScalarType dtype,
                         const Function& function)
    : Launch("engines/elementwise/elementwise.comp", dtype),
      iter_(iter),
      wide_(is_vectorizable(iter, dtype)),
      rounded_inputs_(rounded_inputs(iter, dtype)) {
  function.bind(*this);
  // The result is one of `dtype`, even if the output is wider.
  define("ROUND_OUTPUT", static_cast<int64_t>(at::isIntegralType(dtype, /*includeBool=*/true) ||
                                              needs_rounding(iter, 0, dtype)));
}

Elementwise& Elementwise::with_index() {
  define("TAKES_INDEX", 1);
  return *this;
}

Elementwise& Elementwise::unrounded(int input) {
  rounded_inputs_ &= ~(int64_t{1} << input);
  return *this;
}

Elementwise& Elementwise::may_fault(const FaultKind& kind) {
  Launch::may_fault(kind);
  return *this;
}

void Elementwise::evaluate(Scalars scalars) {
  const int64_t count = iter_.numel();
  if (count == 0) {
    return;
  }
  const Transposed transposed = wide_ ? find_transposed(iter_) : Transposed{};
  const int64_t width = wide_ ? kVectorWidth : 1;
  bind_operands(*this, iter_, scalars);
  define("ROUNDED_INPUTS", rounded_inputs_);
  define("WIDTH", width);
  define("RANK", std::max(iter_.ndim(), 1));
  divisors("shape", iter_.ndim() > 0 ? iter_.shape() : at::IntArrayRef(count));
  if (wide_) {
    define("BROADCAST_INPUTS", broadcast_inputs(iter_, 0, 1));
  }
  index("count", count);
  run(transposed.inputs != 0 ? bind_blocks(*this, iter_, transposed)
                             : bind_slabs(*this, iter_, width));
}

void elementwise(const at::TensorIteratorBase& iter, at::ScalarType dtype, const Function& function,
                 Scalars scalars) {
  Elementwise(iter, dtype, function).evaluate(scalars);
}

void elementwise(const at::TensorIteratorBase& iter, const Function& function, Scalars scalars) {
  elementwise(iter, iter.common_dtype(), function, scalars);
}

void reject_bool(const at::TensorIteratorBase& iter) {
  check_implemented(iter.common_dtype() != at::kBool, at::kBool);
}

void require_floating(const at::TensorIteratorBase& iter) {
  const at::ScalarType dtype = iter.common_dtype();
  check_implemented(!at::isIntegralType(dtype, /*includeBool=*/true), dtype);
}

}  // namespace torch_vk
