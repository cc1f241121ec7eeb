// Histograms: each point gets the number of its bin, and the numbers are counted.

#include "generated/histogram.h"

#include <ATen/native/Histogram.h>
#include <ATen/ops/aminmax.h>
#include <ATen/ops/histc_native.h>

#include <limits>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/index/count.h"
#include "engines/reduce/reduce.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

constexpr FaultKind kUnboundedRange{FaultKind::Raises::RuntimeError,
                                    "the range reaches {number}, and so is not finite"};

at::Tensor sum_weights(const at::Tensor& numbers, const at::Tensor& weights, int64_t size,
                       at::ScalarType dtype) {
  const at::Tensor sums = allocate_tensor({size}, dtype).zero_();
  return sums.index_add_(0, numbers, weights.to(dtype).reshape({-1}));
}

/// The least and the greatest along the first dimension, side by side.
at::Tensor extremes_of(const at::Tensor& points) {
  at::DimVector sizes(points.sizes());
  sizes.front() = 2;
  const at::Tensor extremes = allocate_tensor(sizes, points.scalar_type());
  at::Tensor least = extremes[0];
  at::Tensor greatest = extremes[1];
  at::aminmax_out(least, greatest, points, 0);
  return extremes;
}

/// How many points each bin has, or their weight.
at::Tensor bin_totals(const at::Tensor& points, const std::optional<at::Tensor>& weight,
                      at::TensorList edges, int64_t bins, bool interpolate) {
  at::Tensor numbers;
  for (int64_t dim = 0; dim < points.size(1); ++dim) {
    Launch launch("ops/histogram/bins.comp", points.scalar_type());
    launch.define("INTERPOLATES", static_cast<int64_t>(interpolate))
        .index("all_bins", bins)  // so that Index is wide enough
        .input("values", points.select(1, dim))
        .input("edges", edges[dim])
        .input("earlier", numbers, Describe::Address);
    if (!weight && dim == points.size(1) - 1) {
      return count_bins(launch, points.size(0), bins);
    }
    if (!numbers.defined()) {
      numbers = allocate_tensor({points.size(0)}, at::kLong);
    }
    launch.output("numbers", numbers, Describe::Address).run(numbers.numel());
  }
  TORCH_CHECK(weight, "histogramdd: the points must have at least one coordinate");
  return sum_weights(numbers, *weight, bins + 1, widened(points.scalar_type())).slice(0, 1);
}

/// With `search`, the edges decide a point's bin. Otherwise they are taken to be evenly spaced.
void fill_bins(const at::Tensor& self, const std::optional<at::Tensor>& weight, bool density,
               at::Tensor& hist, const at::TensorList& edges, bool search) {
  if (edges.empty()) {
    hist.zero_();
    return;
  }
  at::Tensor totals =
      bin_totals(self.reshape({-1, self.size(-1)}), weight, edges, hist.numel(), !search)
          .view(hist.sizes());
  if (density) {
    totals = totals.to(widened(hist.scalar_type())).div(totals.sum());
    for (int64_t dim = 0; dim < totals.dim(); ++dim) {
      totals.movedim(dim, -1).div_(edges[dim].diff());
    }
  }
  hist.copy_(totals);
}

void fill_uneven_bins(const at::Tensor& self, const std::optional<at::Tensor>& weight, bool density,
                      at::Tensor& hist, const at::TensorList& edges) {
  fill_bins(self, weight, density, hist, edges, /*search=*/true);
}

void find_range(const at::Tensor& points, int64_t dims, std::vector<double>& lows,
                std::vector<double>& highs) {
  const at::Tensor extremes = extremes_of(points.reshape({-1, dims})).cpu();
  for (int64_t dim = 0; dim < dims; ++dim) {
    lows[dim] = extremes[0][dim].item<double>();
    highs[dim] = extremes[1][dim].item<double>();
  }
}

/// histc over the values' own range, which stays on the device.
at::Tensor count_over_own_range(const at::Tensor& self, int64_t bins) {
  const at::Tensor values = self.reshape({-1});
  const at::Tensor extremes = extremes_of(values);
  Launch launch("ops/histogram/bins.comp", values.scalar_type());
  launch.define("INTERPOLATES", 1)
      .may_fault(kUnboundedRange)
      .input("values", values)
      .input("extremes", extremes, Describe::Address);
  return count_bins(launch, values.numel(), bins).to(values.scalar_type());
}

/// The greatest of some integers, in one pass. It is the greatest int64 if any is negative.
int64_t fetch_greatest(const at::Tensor& numbers) {
  const at::Tensor greatest = allocate_tensor({1}, at::kLong);
  reduce(iterate_reduction({greatest}, {numbers}), at::kLong,
         {Reducer::Max, Function("highest_if_negative", "ops/histogram/range.glsl")});
  return greatest.item<int64_t>();
}

/// As on CUDA, which truncates the bounds and counts in the dtype of the values.
at::Tensor count_integers(const at::Tensor& self, int64_t bins, int64_t low, int64_t high) {
  const at::ScalarType dtype = self.scalar_type();
  TORCH_CHECK_NOT_IMPLEMENTED(dtype != at::kBool && !c10::isBarebonesUnsignedType(dtype),
                              "histc is not implemented for ", dtype);
  TORCH_CHECK(bins > 0 && bins <= std::numeric_limits<uint32_t>::max(),
              "histc: bins must be positive and below 2^32, but got ", bins);
  TORCH_CHECK(low <= high, "histc: max must be larger than min");
  const at::Tensor values = self.reshape({-1});
  if (low == high && self.numel() > 0) {
    const at::Tensor extremes = extremes_of(values).cpu();
    low = extremes[0].item<int64_t>();
    high = extremes[1].item<int64_t>();
  }
  // Unsigned, so that the ends of int64's range need no care.
  const uint64_t margin = low == high ? 1 : 0;
  const uint64_t start = static_cast<uint64_t>(low) - margin;
  const uint64_t width = static_cast<uint64_t>(high) + margin - start;

  Launch launch("ops/histogram/integer_bins.comp", at::kUInt64);
  launch.input("values", values)
      .scalar("start", start)
      .scalar("width", width)
      .scalar("quotient", width / bins)
      .scalar("remainder", width % bins);
  return count_bins(launch, values.numel(), bins).to(dtype);
}

}  // namespace

at::Tensor histc(const at::Tensor& self, int64_t bins, const at::Scalar& min,
                 const at::Scalar& max) {
  if (self.is_floating_point() && self.numel() > 0 && bins > 0 &&
      min.toDouble() == max.toDouble()) {
    return count_over_own_range(self, bins);
  }
  return self.is_floating_point() ? at::native::histogram_histc(self, bins, min, max)
                                  : count_integers(self, bins, min.toLong(), max.toLong());
}

at::Tensor& histc_out(const at::Tensor& self, int64_t bins, const at::Scalar& min,
                      const at::Scalar& max, at::Tensor& out) {
  return self.is_floating_point() ? at::native::histogram_histc_out(self, bins, min, max, out)
                                  : copy_result(ops::histc(self, bins, min, max), out);
}

at::Tensor bincount(const at::Tensor& self, const std::optional<at::Tensor>& weights,
                    int64_t minlength) {
  TORCH_CHECK_NOT_IMPLEMENTED(at::isIntegralType(self.scalar_type(), /*includeBool=*/false),
                              "bincount is not implemented for ", self.scalar_type());
  TORCH_CHECK(minlength >= 0, "bincount: minlength must not be negative, but got ", minlength);
  TORCH_CHECK(self.dim() == 1, "bincount: the input must be a vector");
  if (self.numel() == 0) {
    return allocate_tensor({minlength}, at::kLong).zero_();
  }
  const bool weighted = weights && weights->defined();
  TORCH_CHECK(!weighted || weights->sizes() == self.sizes(),
              "bincount: the weights must have the input's shape");
  const int64_t greatest = fetch_greatest(self);
  if (greatest == std::numeric_limits<int64_t>::max()) {
    const bool negative = self.to(at::kLong).min().item<int64_t>() < 0;
    TORCH_CHECK(false, "bincount: ", negative ? "the input must not be negative" : "too many bins");
  }
  const int64_t size = std::max(greatest + 1, minlength);
  if (!weighted) {
    return count_indices(self, size, /*wide=*/true);
  }
  return sum_weights(self.to(at::kLong), *weights, size,
                     weights->scalar_type() == at::kFloat ? at::kFloat : at::kDouble);
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(histogramdd_stub, torch_vk::ops::fill_uneven_bins)
REGISTER_PRIVATEUSE1_DISPATCH(histogramdd_linear_stub, torch_vk::ops::fill_bins)
REGISTER_PRIVATEUSE1_DISPATCH(histogram_select_outer_bin_edges_stub, torch_vk::ops::find_range)
}  // namespace at::native
