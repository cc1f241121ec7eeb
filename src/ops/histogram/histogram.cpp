// Histograms: each point gets the number of its bin, and the numbers are counted.

#include "generated/histogram.h"

#include <ATen/native/Histogram.h>
#include <ATen/ops/histc_native.h>

#include <limits>

#include "backend/allocator.h"
#include "backend/argument_checks.h"
#include "engines/index/indexing.h"
#include "kernel/dtypes.h"

namespace torch_vk::ops {
namespace {

at::Tensor sum_weights(const at::Tensor& numbers, const at::Tensor& weights, int64_t size,
                       at::ScalarType dtype) {
  const at::Tensor sums = allocate_tensor({size}, dtype).zero_();
  return sums.index_add_(0, numbers, weights.to(dtype).reshape({-1}));
}

/// Points that lie in no bin get the number `outside`.
at::Tensor bin_numbers(const at::Tensor& points, at::TensorList edges, int64_t outside,
                       bool interpolate) {
  const at::Tensor numbers = allocate_tensor({points.size(0)}, at::kLong);
  for (int64_t dim = 0; dim < points.size(1); ++dim) {
    Launch("ops/histogram/bins.comp", points.scalar_type())
        .define("INTERPOLATES", static_cast<int64_t>(interpolate))
        .scalar("first", dim == 0, at::kInt)
        .index("outside", outside)
        .input("values", points.select(1, dim))
        .input("edges", edges[dim])
        .output("numbers", numbers, Describe::Address)
        .run(numbers.numel());
  }
  return numbers;
}

/// With `search`, the edges decide a point's bin. Otherwise they are taken to be evenly spaced.
void fill_bins(const at::Tensor& self, const std::optional<at::Tensor>& weight, bool density,
               at::Tensor& hist, const at::TensorList& edges, bool search) {
  if (edges.empty()) {
    hist.zero_();
    return;
  }
  const int64_t bins = hist.numel();
  const at::Tensor numbers = bin_numbers(self.reshape({-1, self.size(-1)}), edges, bins, !search);
  const at::ScalarType wide = widened(hist.scalar_type());
  at::Tensor totals =
      weight ? sum_weights(numbers, *weight, bins + 1, wide) : count_indices(numbers, bins + 1);
  totals = totals.slice(0, 0, bins).view(hist.sizes());
  if (density) {
    totals = totals.to(wide).div(totals.sum());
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
  const at::Tensor matrix = points.reshape({-1, dims});
  const at::Tensor least = matrix.amin(0).cpu();
  const at::Tensor greatest = matrix.amax(0).cpu();
  for (int64_t dim = 0; dim < dims; ++dim) {
    lows[dim] = least[dim].item<double>();
    highs[dim] = greatest[dim].item<double>();
  }
}

/// As on CUDA, which truncates the bounds and counts in the dtype of the values.
at::Tensor count_integers(const at::Tensor& self, int64_t bins, int64_t low, int64_t high) {
  const at::ScalarType dtype = self.scalar_type();
  TORCH_CHECK_NOT_IMPLEMENTED(dtype != at::kBool && !c10::isBarebonesUnsignedType(dtype),
                              "histc is not implemented for ", dtype);
  TORCH_CHECK(bins > 0 && bins <= std::numeric_limits<uint32_t>::max(),
              "histc: bins must be positive and below 2^32, but got ", bins);
  TORCH_CHECK(low <= high, "histc: max must be larger than min");
  if (low == high && self.numel() > 0) {
    low = self.min().item<int64_t>();
    high = self.max().item<int64_t>();
  }
  // Unsigned, so that the ends of int64's range need no care.
  const uint64_t margin = low == high ? 1 : 0;
  const uint64_t start = static_cast<uint64_t>(low) - margin;
  const uint64_t width = static_cast<uint64_t>(high) + margin - start;

  const at::Tensor values = self.reshape({-1});
  const at::Tensor numbers = allocate_tensor(values.sizes(), at::kLong);
  Launch("ops/histogram/integer_bins.comp", at::kUInt64)
      .input("values", values)
      .result("numbers", numbers, Describe::Address)
      .index("bins", bins)
      .scalar("start", start)
      .scalar("width", width)
      .scalar("quotient", width / bins)
      .scalar("remainder", width % bins)
      .run(numbers.numel());
  return count_indices(numbers, bins + 1).slice(0, 0, bins).to(dtype, false, /*copy=*/true);
}

}  // namespace

at::Tensor histc(const at::Tensor& self, int64_t bins, const at::Scalar& min,
                 const at::Scalar& max) {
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
  const at::Tensor numbers = self.to(at::kLong);
  const auto greatest = numbers.max().item<int64_t>();
  TORCH_CHECK(numbers.min().item<int64_t>() >= 0, "bincount: the input must not be negative");
  TORCH_CHECK(greatest < std::numeric_limits<int64_t>::max(), "bincount: too many bins");
  const int64_t size = std::max(greatest + 1, minlength);
  if (!weighted) {
    return count_indices(numbers, size).to(at::kLong);
  }
  return sum_weights(numbers, *weights, size,
                     weights->scalar_type() == at::kFloat ? at::kFloat : at::kDouble);
}

}  // namespace torch_vk::ops

namespace at::native {
REGISTER_PRIVATEUSE1_DISPATCH(histogramdd_stub, torch_vk::ops::fill_uneven_bins)
REGISTER_PRIVATEUSE1_DISPATCH(histogramdd_linear_stub, torch_vk::ops::fill_bins)
REGISTER_PRIVATEUSE1_DISPATCH(histogram_select_outer_bin_edges_stub, torch_vk::ops::find_range)
}  // namespace at::native
