// Stockham's passes where the length has only small factors, and otherwise Bluestein's convolution.

#include "ops/fft/transform.h"

#include <array>

#include "backend/allocator.h"
#include "kernel/dtypes.h"
#include "kernel/launch.h"
#include "ops/fft/plan.h"

namespace torch_vk::ops {
namespace {

at::ScalarType complex_for(const View& signal) {
  return c10::toComplexType(precision_for(signal.dtype));
}

FftPlan plan_for(const View& signal, int64_t length) {
  return plan_fft(length, /*strided=*/signal.sizes[2] > 1,
                  static_cast<int64_t>(c10::elementSize(complex_for(signal))));
}

at::Tensor allocate_spectrum(const View& like, int64_t length) {
  return allocate_tensor({like.sizes[0], length, like.sizes[2]}, complex_for(like));
}

/// What a pass does besides, for a real signal that is transformed as half as many complex points.
enum class Packing : uint8_t { None, PackSource, UnpackTarget };

/// `length` is that of the passes. Only the first `source_length` positions of a source count.
struct Passes {
  int64_t length;
  int64_t source_length = length;
  Packing packing = Packing::None;
};

void run_pass(const Terminal& source, const Terminal& target, const Passes& all,
              const FftPass& pass, int64_t span) {
  static constexpr std::array<Literal, FftPass::kMaxStages> kRadices = {"RADIX_0", "RADIX_1",
                                                                        "RADIX_2", "RADIX_3"};
  const at::ScalarType real = precision_for(source.signal.dtype);
  const View::Extents& sizes = source.signal.sizes;
  const int64_t merges = all.length / pass.points;
  const int64_t lines = sizes[0] * merges * sizes[2];
  Launch launch("ops/fft/pass.comp", c10::toComplexType(real));
  for (size_t stage = 0; stage < kRadices.size(); ++stage) {
    launch.define(kRadices[stage], stage < pass.radices.size() ? pass.radices[stage] : 1);
  }
  if (source.hermitian_length) {
    launch.index("hermitian_length", *source.hermitian_length);
  }
  if (source.weights.defined()) {
    launch.index("source_length", all.source_length);
  }
  if (span > 1) {
    launch.divisors("span", span);
  }
  const bool staged = pass.radices.size() > 1;
  launch.define("POINTS", pass.points)
      .define("LINES", pass.lines)
      .define("SOURCE_ACROSS", staged && merges * sizes[2] > 1)
      .define("TARGET_ACROSS", staged && span * sizes[2] > 1)
      .define("PACKS", all.packing == Packing::PackSource && span == 1)
      .define("UNPACKS", all.packing == Packing::UnpackTarget)
      .input("source", source.signal)
      .input("source_weights", source.weights, Describe::Address)
      .output("target", target.signal, Describe::Strides)
      .input("target_weights", target.weights, Describe::Address)
      .scalar("source_sign", source.conjugate ? -1 : 1, real)
      .scalar("target_sign", target.conjugate ? -1 : 1, real)
      .scalar("scale", target.scale, real)
      .index("kept", target.signal.sizes[1])
      .index("lines", lines)
      .divisors("shape", {merges, sizes[2]})
      .run_workgroups(ceil_div(lines, pass.lines), pass.workgroup_size);
}

void run_passes(const Terminal& source, const Terminal& target, const Passes& all) {
  Terminal current = source;
  std::array<at::Tensor, 2> buffers;
  int64_t span = 1;
  for (const FftPass& pass : plan_for(source.signal, all.length)) {
    const bool last = span * pass.points == all.length;
    std::swap(buffers[0], buffers[1]);
    if (!last && !buffers[0].defined()) {
      buffers[0] = allocate_spectrum(source.signal, all.length);
    }
    const Terminal next = last ? target : Terminal{.signal = buffers[0]};
    run_pass(current, next, all, pass, span);
    current = next;
    span *= pass.points;
  }
}

/// With c(k) = exp(pi i k^2 / n), the transform of x is conj(c) * convolution(x * conj(c), c).
void convolve(Terminal source, Terminal target, int64_t length, Packing packing) {
  const int64_t padded = quick_fft_length(2 * length - 1);
  const at::Tensor spectrum = allocate_spectrum(source.signal, padded);
  const at::Tensor chirp = allocate_tensor({padded}, spectrum.scalar_type());
  const at::Tensor response = allocate_tensor({padded}, spectrum.scalar_type());
  Launch("ops/fft/chirp.comp", chirp.scalar_type())
      .output("chirp", chirp)
      .index("period", 2 * length)
      .run(padded);
  run_passes({.signal = View(chirp).around(0, 0)}, {.signal = View(response).around(0, 0)},
             {.length = padded});

  source.weights = chirp.conj();
  run_passes(source, {.signal = spectrum, .weights = response},
             {.length = padded, .source_length = length, .packing = packing});
  target.weights = chirp;
  target.conjugate = !target.conjugate;
  target.scale /= static_cast<double>(padded);
  run_passes({.signal = spectrum, .conjugate = true}, target, {.length = padded});
}

void transform_points(const Terminal& source, const Terminal& target, int64_t length,
                      Packing packing = Packing::None) {
  if (plan_for(source.signal, length).empty()) {
    convolve(source, target, length, packing);
  } else {
    run_passes(source, target, {.length = length, .packing = packing});
  }
}

/// A real signal of `length` points, with each two as a complex number, if its layout allows that.
std::optional<View> packed(View signal, int64_t length) {
  if (signal.dtype != precision_for(signal.dtype) || length < tuning().fft_min_packed_length ||
      signal.sizes[2] > 1 || !signal.is_vectorizable(1, 2)) {
    return std::nullopt;
  }
  signal.dtype = complex_for(signal);
  return signal.restride({signal.sizes[0], length / 2, 1}, {signal.strides[0] / 2, 1, 0});
}

void transform_packed_source(const View& source, const Terminal& target) {
  const int64_t count = source.sizes[1];
  if (const FftPlan plan = plan_for(source, count);
      plan.size() == 1 && plan[0].radices.size() > 1) {
    run_passes({.signal = source}, target, {.length = count, .packing = Packing::UnpackTarget});
    return;
  }
  const at::Tensor spectrum = allocate_spectrum(source, count);
  transform_points({.signal = source}, {.signal = spectrum, .scale = target.scale}, count);
  Launch("ops/fft/unpack.comp", spectrum.scalar_type())
      .input("packed", spectrum)
      .output("spectrum", target.signal, Describe::Strides)
      .divisors("pairs", count / 2 + 1)
      .run(source.sizes[0] * (count / 2 + 1));
}

}  // namespace

at::ScalarType precision_for(at::ScalarType dtype) { return widened(c10::toRealValueType(dtype)); }

void fourier_transform(const Terminal& source, const Terminal& target, int64_t length) {
  if (const auto pairs = packed(source.signal, length); pairs && target.signal.sizes[1] < length) {
    transform_packed_source(*pairs, target);
  } else if (const auto results = packed(target.signal, length)) {
    transform_points(source, {.signal = *results, .conjugate = true, .scale = target.scale},
                     length / 2, Packing::PackSource);
  } else {
    transform_points(source, target, length);
  }
}

}  // namespace torch_vk::ops
