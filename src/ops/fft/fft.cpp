// Fourier transforms of any length, one dimension at a time.

#include "generated/fft.h"

#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/native/Resize.h>
#include <ATen/native/SpectralOpsUtils.h>

#include <cmath>

#include "backend/allocator.h"
#include "ops/fft/transform.h"

namespace torch_vk::ops {
namespace {

enum class Kind : uint8_t { Forward, ForwardOneSided, Inverse, InverseToReal };

double scale_of(int64_t normalization, int64_t length) {
  switch (static_cast<at::native::fft_norm_mode>(normalization)) {
    case at::native::fft_norm_mode::by_root_n:
      return 1 / std::sqrt(static_cast<double>(length));
    case at::native::fft_norm_mode::by_n:
      return 1 / static_cast<double>(length);
    default:
      return 1;
  }
}

at::Tensor transform_along(const at::Tensor& input, int64_t dim, int64_t length, Kind kind,
                           int64_t normalization) {
  TORCH_CHECK(length >= 1, "Invalid number of data points (", length, ") specified");
  dim = at::maybe_wrap_dim(dim, input.dim());
  const bool to_real = kind == Kind::InverseToReal;
  const at::ScalarType real = precision_for(input.scalar_type());
  at::DimVector shape(input.sizes());
  shape[dim] = kind == Kind::ForwardOneSided ? length / 2 + 1 : length;
  at::Tensor result = allocate_tensor(shape, to_real ? real : c10::toComplexType(real));
  if (result.numel() == 0) {
    return result;
  }

  const bool inverse = to_real || kind == Kind::Inverse;
  const Terminal target{.signal = View(result).around(dim, dim),
                        .conjugate = inverse,
                        .scale = scale_of(normalization, length)};
  const at::Tensor lines =
      input.reshape({target.signal.sizes[0], input.size(dim), target.signal.sizes[2]});
  const Terminal source{.signal = lines,
                        .conjugate = inverse,
                        .hermitian_length = to_real ? std::optional(length) : std::nullopt};
  fourier_transform(source, target, length);
  return result;
}

at::Tensor transform_each(at::Tensor signal, at::IntArrayRef dims, Kind kind,
                          int64_t normalization) {
  for (const int64_t dim : dims) {
    signal = transform_along(signal, dim, signal.size(dim), kind, normalization);
  }
  return signal;
}

void check_signal(const at::Tensor& signal, at::IntArrayRef dims, bool complex) {
  const at::ScalarType real = c10::toRealValueType(signal.scalar_type());
  TORCH_CHECK(signal.is_complex() == complex &&
                  (real == at::kHalf || real == at::kFloat || real == at::kDouble),
              "fft: expected a ", complex ? "complex" : "real",
              " tensor of half, single or double precision, but got ", signal.scalar_type());
  TORCH_CHECK(signal.dim() > 0 && !dims.empty(), "fft: expected a dimension to transform");
  at::dim_list_to_bitset(dims, signal.dim());
}

/// Unlike most out= forms, these convert to the dtype of `out`.
at::Tensor& convert_into(const at::Tensor& result, at::Tensor& out) {
  at::native::resize_output(out, result.sizes());
  return out.copy_(result);
}

}  // namespace

at::Tensor _fft_c2c(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                    bool forward) {
  if (dim.empty() && self.is_complex()) {
    return self.clone();
  }
  check_signal(self, dim, /*complex=*/true);
  return transform_each(self, dim, forward ? Kind::Forward : Kind::Inverse, normalization)
      .to(self.scalar_type());
}

at::Tensor _fft_r2c(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                    bool onesided) {
  check_signal(self, dim, /*complex=*/false);
  const Kind first = onesided ? Kind::ForwardOneSided : Kind::Forward;
  return transform_each(transform_each(self, dim.back(), first, normalization),
                        dim.slice(0, dim.size() - 1), Kind::Forward, normalization)
      .to(c10::toComplexType(self.scalar_type()));
}

at::Tensor _fft_c2r(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                    int64_t last_dim_size) {
  check_signal(self, dim, /*complex=*/true);
  const at::Tensor halves =
      transform_each(self, dim.slice(0, dim.size() - 1), Kind::Inverse, normalization);
  return transform_along(halves, dim.back(), last_dim_size, Kind::InverseToReal, normalization)
      .to(c10::toRealValueType(self.scalar_type()));
}

at::Tensor& _fft_c2c_out(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                         bool forward, at::Tensor& out) {
  return convert_into(ops::_fft_c2c(self, dim, normalization, forward), out);
}

at::Tensor& _fft_r2c_out(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                         bool onesided, at::Tensor& out) {
  return convert_into(ops::_fft_r2c(self, dim, normalization, onesided), out);
}

at::Tensor& _fft_c2r_out(const at::Tensor& self, at::IntArrayRef dim, int64_t normalization,
                         int64_t last_dim_size, at::Tensor& out) {
  return convert_into(ops::_fft_c2r(self, dim, normalization, last_dim_size), out);
}

}  // namespace torch_vk::ops
