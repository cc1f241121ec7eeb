// Fourier transforms of any length: Stockham's passes where the length has only small factors, and
// otherwise Bluestein's convolution over a power of two.

#include "generated/fft.h"

#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/native/Resize.h>
#include <ATen/native/SpectralOpsUtils.h>

#include <array>
#include <bit>
#include <cmath>

#include "backend/allocator.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"

namespace torch_vk::ops {
namespace {

using Radices = c10::SmallVector<int64_t, 16>;

/// Where a transform starts or ends. Beyond its size a source is zero and a target is dropped.
struct Terminal {
  View signal;   ///< [outer, position, inner], real or complex
  View weights;  ///< a dense factor for each position, or undefined
  /// Applies on the signal's side of the weights. Conjugating both terminals inverts a transform.
  bool conjugate = false;
  /// For a source that holds half of a Hermitian signal: the length of the whole.
  std::optional<int64_t> hermitian_length;
  double scale = 1;  ///< for a target
};

/// Empty if the length has a factor that no pass handles.
Radices radices_of(int64_t length) {
  Radices radices;
  for (const int64_t radix : {8, 4, 2, 3, 5, 7, 11, 13}) {
    for (; length % radix == 0; length /= radix) {
      radices.push_back(radix);
    }
  }
  if (length > 1) {
    return {};
  }
  return radices.empty() ? Radices{1} : radices;
}

/// The real dtype of the arithmetic, and of all results but the last.
at::ScalarType precision_for(at::ScalarType dtype) { return widened(c10::toRealValueType(dtype)); }

void run_pass(const Terminal& source, const Terminal& target, int64_t length, int64_t radix,
              int64_t span) {
  const at::ScalarType real = precision_for(source.signal.dtype);
  const View::Extents& sizes = source.signal.sizes;
  Launch launch("ops/fft/pass.comp", c10::toComplexType(real));
  if (source.hermitian_length) {
    launch.index("hermitian_length", *source.hermitian_length);
  }
  launch.define("RADIX", radix)
      .input("source", source.signal)
      .input("source_weights", source.weights, Describe::Address)
      .output("target", target.signal, Describe::Strides)
      .input("target_weights", target.weights, Describe::Address)
      .scalar("source_sign", source.conjugate ? -1 : 1, real)
      .scalar("target_sign", target.conjugate ? -1 : 1, real)
      .scalar("scale", target.scale, real)
      .index("kept", target.signal.sizes[1])
      .divisors("shape", {length / radix, sizes[2]})
      .divisors("span", span)
      .run(sizes[0] * (length / radix) * sizes[2]);
}

at::Tensor allocate_spectrum(const View& like, int64_t length) {
  return allocate_tensor({like.sizes[0], length, like.sizes[2]},
                         c10::toComplexType(precision_for(like.dtype)));
}

void transform_in_passes(const Terminal& source, const Terminal& target, int64_t length) {
  Terminal current = source;
  std::array<at::Tensor, 2> buffers;
  int64_t span = 1;
  for (const int64_t radix : radices_of(length)) {
    const bool last = span * radix == length;
    std::swap(buffers[0], buffers[1]);
    if (!last && !buffers[0].defined()) {
      buffers[0] = allocate_spectrum(source.signal, length);
    }
    const Terminal next = last ? target : Terminal{.signal = buffers[0]};
    run_pass(current, next, length, radix, span);
    current = next;
    span *= radix;
  }
}

/// With c(k) = exp(pi i k^2 / n), the transform of x is conj(c) * convolution(x * conj(c), c).
void transform_by_convolution(Terminal source, Terminal target, int64_t length) {
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
  const at::Tensor spectrum = allocate_spectrum(source.signal, padded);
  const at::Tensor chirp = allocate_tensor({padded}, spectrum.scalar_type());
  const at::Tensor response = allocate_tensor({padded}, spectrum.scalar_type());
  Launch("ops/fft/chirp.comp", chirp.scalar_type())
      .output("chirp", chirp)
      .index("signal_length", length)
      .run(padded);
  transform_in_passes({.signal = View(chirp).around(0, 0)}, {.signal = View(response).around(0, 0)},
                      padded);

  source.weights = chirp.conj();
  transform_in_passes(source, {.signal = spectrum, .weights = response}, padded);
  target.weights = chirp;
  target.conjugate = !target.conjugate;
  target.scale /= static_cast<double>(padded);
  transform_in_passes({.signal = spectrum, .conjugate = true}, target, padded);
}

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
  if (radices_of(length).empty()) {
    transform_by_convolution(source, target, length);
  } else {
    transform_in_passes(source, target, length);
  }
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
