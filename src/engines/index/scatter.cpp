// Scatters whose values may meet in one place.

#include <ATen/Context.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "backend/allocator.h"
#include "backend/overlap.h"
#include "engines/elementwise/operands.h"
#include "engines/index/indexing.h"
#include "engines/scan/chunks.h"
#include "engines/sort/order.h"
#include "kernel/current_device.h"
#include "kernel/dtypes.h"

namespace torch_vk {
namespace {

constexpr int64_t kInt32Max = std::numeric_limits<int32_t>::max();

/// How many elements lie from the first of a view to its last.
int64_t span_of(const View& view) {
  int64_t span = 1;
  for (int64_t dim = 0; dim < view.rank(); ++dim) {
    span += (view.sizes[dim] - 1) * view.strides[dim];
  }
  return view.numel() > 0 ? span : 0;
}

/// One scatter, and the routes that it can take. A value's rivals are those that differ from it
/// only in dimensions along which the table does not move: they alone can reach the same place.
class Scatter {
 public:
  Scatter(const Indexing& indexing, const View& values, Combine combine, const at::Scalar& alpha)
      : indexing_(indexing),
        values_(values),
        combine_(combine),
        alpha_(alpha),
        whole_(indexing.whole_table()),
        corners_(indexing),
        slice_shape_(indexing.index.rank(), 1),
        rank_strides_(indexing.index.rank(), 0) {
    TORCH_CHECK_NOT_IMPLEMENTED(combine < Combine::Max || !at::isComplexType(whole_.dtype),
                                "complex numbers have no maximum or minimum");
    // In a table that overlaps itself, any value can meet any other.
    const bool disjoint = indexing.known_disjoint || !overlaps_itself(whole_.sizes, whole_.strides);
    const View& index = indexing.index;
    for (int64_t dim = index.rank() - 1; dim >= 0; --dim) {
      if (index.sizes[dim] == 1) {
        continue;
      }
      if (whole_.strides[dim] == 0 || !disjoint) {
        rank_strides_[dim] = std::exchange(rivals_, rivals_ * index.sizes[dim]);
        rivals_agree_ &= values.strides[dim] == 0;
        rivals_in_line_ &= disjoint && rank_strides_[dim] == 1;
        rival_steps_ = {index.strides[dim], values.strides[dim]};
      } else if (index.strides[dim] == 0) {
        std::swap(corners_.index.sizes[dim], slice_shape_[dim]);
      }
    }
  }

  void run_repeatably() const {
    if (indexing_.index.numel() == 0) {
      return;
    }
    if (combine_ == Combine::Replace && rivals_agree_) {
      store().run_over(indexing_.index);
    } else if (combine_ == Combine::Add && at::isIntegralType(whole_.dtype, true)) {
      run_atomically();  // the order makes no difference
    } else if (rivals_in_line_ && rivals_ <= tuning().scatter_few_rivals) {
      compare_with_rivals();
    } else if (combine_ == Combine::Replace && may_track(span_of(packed_places()))) {
      store_last_claimants();
    } else if (combine_ == Combine::Add && widened(whole_.dtype) == at::kFloat &&
               slice() < tuning().scatter_wide_slice && is_crowded() && !keeps_cpu_order()) {
      add_in_fixed_point();
    } else {
      sort_and_fold();
    }
  }

  void run_atomically() const {
    Launch launch = indexing_.start("engines/index/atomic.comp", whole_.dtype);
    bind_values(launch)
        .define("ADDS", static_cast<int64_t>(combine_ == Combine::Add))
        .define("EXTREME",
                combine_ == Combine::Max ? 1 : -static_cast<int64_t>(combine_ == Combine::Min))
        .output("table", whole_, Describe::Strides)
        .run_over(indexing_.index);
  }

 private:
  static bool keeps_cpu_order() { return at::globalContext().deterministicAlgorithms(); }

  int64_t slice() const { return c10::multiply_integers(slice_shape_); }

  /// Whether a few words for each of so many places are in proportion to the job.
  bool may_track(int64_t places) const {
    return rivals_ < kInt32Max && places > 0 &&
           places <= tuning().scatter_few_places + 8 * indexing_.index.numel();
  }

  /// Whether the places are few, or get several values each.
  bool is_crowded() const {
    const int64_t places = span_of(whole_);
    return may_track(places) && places <= tuning().scatter_few_places + indexing_.index.numel() / 4;
  }

  /// Supplies what combine.glsl needs.
  Launch& bind_values(Launch& launch) const {
    constexpr std::array<Literal, 5> kExpressions = {"b", "a + b", "math_mul(a, b)",
                                                     "exact_max(b, a)", "exact_min(b, a)"};
    if (alpha_.isBoolean() || !alpha_.equal(1)) {
      launch.scalar("alpha", alpha_);
    }
    return launch.define_text("COMBINE", kExpressions.at(static_cast<size_t>(combine_)))
        .define("NEEDS_MATH", static_cast<int64_t>(combine_ >= Combine::Max))
        .input("values", values_, Describe::Strides);
  }

  Launch store() const {
    Launch launch = indexing_.start("engines/index/store.comp", whole_.dtype);
    launch.input("values", values_, Describe::Strides).output("table", whole_, Describe::Strides);
    return launch;
  }

  void compare_with_rivals() const {
    Launch launch = indexing_.start("engines/index/rivals.comp", whole_.dtype);
    bind_values(launch)
        .index("rivals", rivals_)
        .indices("rank_strides", rank_strides_)
        .indices("rival_steps", rival_steps_)
        .output("table", whole_, Describe::Strides)
        .run_over(indexing_.index);
  }

  /// What the offsets of all the slices' first elements are multiples of.
  int64_t place_unit() const {
    const View places = corners_.whole_table();
    int64_t unit = 0;
    for (int64_t dim = 0; dim < places.rank(); ++dim) {
      unit = std::gcd(unit, places.sizes[dim] > 1 ? places.strides[dim] : 0);
    }
    return std::max<int64_t>(unit, 1);
  }

  /// The layout of those elements, in such units.
  View packed_places() const {
    View places = corners_.whole_table();
    const int64_t unit = place_unit();
    for (int64_t dim = 0; dim < places.rank(); ++dim) {
      places.strides[dim] = places.sizes[dim] > 1 ? places.strides[dim] / unit : 0;
    }
    return places;
  }

  void store_last_claimants() const {
    const View places = packed_places();
    const at::Tensor words = allocate_tensor({span_of(places)}, at::kInt).zero_();
    const View claims = View(words).restride(places.sizes, places.strides);
    corners_.start("engines/index/claim.comp", at::kInt)
        .scalar("crowded", rivals_ > 4 * indexing_.axis.size, at::kInt)
        .indices("rank_strides", rank_strides_)
        .output("claims", claims, Describe::Strides)
        .run_over(corners_.index);
    store()
        .indices("rank_strides", rank_strides_)
        .input("claims", claims, Describe::Strides)
        .run_over(indexing_.index);
  }

  void add_in_fixed_point() const {
    constexpr int64_t kWordsPerSum = 3;
    constexpr int64_t kSlots = 2048;
    const int64_t places = span_of(whole_);
    const at::Tensor sums = allocate_tensor({places, kWordsPerSum}, at::kInt).zero_();
    const Chunks chunks = split_into(tuning().compute_units * tuning().count_workgroups_per_unit,
                                     indexing_.index.numel(), kWorkgroupSize);
    // What 63 bits leave after the significand, and the carries of all rivals.
    const int64_t extra_bits = 63 - std::numeric_limits<float>::digits -
                               static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(rivals_)));
    for (const int64_t adds : {0, 1}) {
      Launch launch = indexing_.start("engines/index/fixed_point_add.comp", at::kFloat);
      bind_values(launch)
          .define("ADDS", adds)
          .scalar("extra_bits", extra_bits, at::kInt)
          .define("SLOTS", kSlots)
          .index("chunk", chunks.length)
          .indices("table_strides", whole_.strides)
          .output("sums", sums, Describe::Address)
          .describe_elements(indexing_.index)
          .run_workgroups(chunks.count);
    }
    Launch("engines/index/fixed_point_round.comp", at::kFloat)
        .scalar("extra_bits", extra_bits, at::kInt)
        .input("sums", sums, Describe::Address)
        .output("table", whole_.restride({places}, {1}))
        .run(places);
  }

  /// Values of one place are combined in chunks, and then the chunks. About the square root of
  /// their number keeps both loops short; fewer than a chunk are combined in the CPU's order.
  int64_t chunk_shift() const {
    const auto root = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(rivals_))) / 2;
    return std::max<int64_t>(root, keeps_cpu_order() ? 10 : 5);
  }

  void sort_and_fold() const {
    const View packed = packed_places();
    const int64_t span = span_of(packed);
    const at::Tensor places =
        allocate_tensor(corners_.index.sizes, span <= kInt32Max ? at::kInt : at::kLong);
    corners_.start("engines/index/places.comp", places.scalar_type())
        .indices("table_strides", packed.strides)
        .index("span", span)  // so that Index is wide enough
        .result("places", places, Describe::Address)
        .run_over(places);
    const Ranked sorted = sort_rows(places.view({-1}), Bounds{-1, std::max<int64_t>(span - 1, 0)});

    const at::Tensor chunks =
        allocate_tensor({places.numel() >> chunk_shift(), slice()}, widened(whole_.dtype));
    const int64_t last = indexing_.index.rank() - 1;
    const bool vectors = slice_shape_[last] > 1 && values_.is_vectorizable(last, kVectorWidth) &&
                         whole_.is_vectorizable(last, kVectorWidth) &&
                         values_.numel() >= tuning().min_vectorized_elements;
    View::Extents slice_threads = slice_shape_;
    slice_threads[last] /= vectors ? kVectorWidth : 1;
    // About one run's worth, if the places are chosen evenly, so that few threads find none.
    const int64_t stretch =
        std::clamp<int64_t>(ceil_div(rivals_, std::max<int64_t>(indexing_.axis.size, 1)), 1,
                            tuning().scatter_max_stretch);
    const auto fold = [&](int64_t tasks, const View& target) {
      Launch launch("engines/index/fold.comp", whole_.dtype);
      bind_values(launch)
          .define("RANK", indexing_.index.rank())
          .define("LANES", vectors ? kVectorWidth : 1)
          .define("IN_FLIGHT", tuning().scatter_loads_in_flight * (vectors ? 1 : kVectorWidth))
          .scalar("chunk_shift", chunk_shift(), at::kInt)
          .index("tasks", tasks)
          .index("stretch", stretch)
          .index("unit", place_unit())
          .index("count", places.numel())
          .divisors("places_shape", places.sizes())
          .divisors("slice_shape", slice_threads)
          .input("places", sorted.values, Describe::Address)
          .input("order", sorted.positions, Describe::Address)
          .output("chunks", chunks)
          .output("table", target, Describe::Strides)
          .run(tasks * c10::multiply_integers(slice_threads));
    };
    fold(chunks.size(0), View());
    fold(ceil_div(places.numel(), stretch), whole_);
  }

  const Indexing& indexing_;
  const View& values_;
  Combine combine_;
  const at::Scalar& alpha_;
  View whole_;
  /// An index that is repeated along the table moves a whole slice. This has only their corners.
  Indexing corners_;
  View::Extents slice_shape_;
  /// These number a value among its rivals, in the order in which the CPU writes them.
  View::Extents rank_strides_;
  int64_t rivals_ = 1;
  bool rivals_agree_ = true;
  /// Whether they lie along one dimension, which has these strides in the index and the values.
  bool rivals_in_line_ = true;
  std::array<int64_t, 2> rival_steps_{};
};

bool has_atomic(Combine combine, const View& table) {
  if (combine == Combine::Add) {  // a sum that is rounded to 16 bits at each step soon stalls
    return !at::isReducedFloatingType(table.dtype) &&
           (c10::toRealValueType(table.dtype) != at::kDouble ||
            current_device().capabilities().has_float64());
  }
  return table.dtype == at::kFloat && !table.negative;
}

}  // namespace

void Indexing::scatter(const View& values, Combine combine, const at::Scalar& alpha) const {
  Scatter(*this, values, combine, alpha).run_repeatably();
}

void Indexing::scatter_atomically(const View& values, Combine combine) const {
  if (index.numel() > 0 && has_atomic(combine, table) &&
      !at::globalContext().deterministicAlgorithms()) {
    Scatter(*this, values, combine, 1).run_atomically();
  } else {
    scatter(values, combine);
  }
}

}  // namespace torch_vk
