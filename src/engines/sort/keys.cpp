#include "engines/sort/keys.h"

#include <ATen/ops/aminmax.h>

#include <bit>
#include <limits>

#include "backend/allocator.h"

namespace torch_vk {
namespace {

View as_bits(View view) {
  if (view.defined()) {
    constexpr std::array kBySize{at::kByte, at::kUInt16, at::kUInt32, at::kUInt64};
    view.dtype = kBySize.at(std::countr_zero(static_cast<uint64_t>(view.element_size())));
  }
  return view;
}

uint64_t infinity_bits(at::ScalarType dtype) {
  switch (dtype) {
    case at::kHalf:
      return 0x7c00;
    case at::kBFloat16:
      return 0x7f80;
    case at::kFloat:
      return 0x7f800000;
    default:
      return uint64_t{0x7ff} << 52;
  }
}

}  // namespace

Keys::Keys(const at::Tensor& rows, bool descending, std::optional<Bounds> bounds)
    : source_(rows.resolve_neg().contiguous()),
      descending_(descending),
      bits_(8 * rows.element_size()) {
  TORCH_CHECK_NOT_IMPLEMENTED(!rows.is_complex(), "complex numbers have no order");
  if (bounds) {
    const auto range = static_cast<uint64_t>(bounds->highest - bounds->lowest);
    bits_ = std::max<int64_t>(static_cast<int64_t>(std::bit_width(range)), 1);
    origin_ = descending ? bounds->highest + 1 : bounds->lowest;
  } else if (rows.is_signed()) {
    origin_ = uint64_t{1} << (bits_ - 1);
  }
}

at::ScalarType Keys::count_dtype() const {
  return length() <= std::numeric_limits<int32_t>::max() / 2 ? at::kInt : at::kLong;
}

void Keys::measure() {
  const at::ScalarType dtype = source_.scalar_type();
  if ((dtype == at::kInt || dtype == at::kLong) && bits_ == 8 * source_.element_size()) {
    extremes_ = allocate_tensor({2}, dtype);
    at::Tensor least = extremes_[0];
    at::Tensor greatest = extremes_[1];
    at::aminmax_out(least, greatest, source_);
  }
}

Launch Keys::start(Source source) const {
  const bool floating = source_.is_floating_point();
  const uint64_t all_bits = ~uint64_t{0} >> (64 - bits_);
  Launch launch(source, bytes_per_key() == 8 ? at::kUInt64 : at::kUInt32);
  launch.define("FLOATING", static_cast<int64_t>(floating))
      .scalar("all_bits", all_bits)
      .scalar("flip", descending_ ? all_bits : 0)
      .scalar(floating ? Literal("infinity") : Literal("origin"),
              floating ? infinity_bits(source_.scalar_type()) : origin_)
      .input("source", as_bits(source_), Describe::Address)
      .input("extremes", as_bits(extremes_), Describe::Address)
      .index("rows", rows())
      .index("extent", length());
  return launch;
}

bool Keys::counts_with_subgroups() const {
  return tuning().use_subgroups != 0 && count_dtype() == at::kInt;
}

Launch Keys::start_counting(Source source) const {
  Launch launch = start(source);
  launch.define_text("Count", count_dtype() == at::kInt ? Literal("int") : Literal("int64_t"));
  if (counts_with_subgroups()) {
    launch.use_subgroups();
  }
  return launch;
}

Launch& SortTarget::bind(Launch& launch) const {
  return launch.index("kept", positions.size(-1))
      .input("labels", labels, Describe::Address)
      .result("values", as_bits(values), Describe::Address)
      .result("positions", positions, Describe::Address);
}

void bind_rank(Launch& launch, Rank rank) {
  const Median* const median = std::get_if<Median>(&rank);
  launch.index("rank", median != nullptr ? -1 : std::get<int64_t>(rank))
      .scalar("skips_nan", median != nullptr && median->skips_nan, at::kInt);
}

}  // namespace torch_vk
