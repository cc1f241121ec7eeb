// A radix sort goes through the digits from the lowest, with two launches for each: one counts the
// digits of each tile, and one moves the elements. Only 32 bits of a key travel with an element.
// A workgroup takes a single tile, so that the tiles which write neighbouring places run at about
// the same time, and the cache joins their pieces.
//
// A radix select goes from the highest, and counts only the keys that begin as the wanted one does.

#include "engines/sort/radix.h"

#include "backend/allocator.h"
#include "engines/scan/chunks.h"
#include "kernel/current_device.h"

namespace torch_vk {
namespace {

constexpr int64_t kWordBits = 32;
/// Of the tree of counts in radix.glsl.
constexpr int64_t kFanBits = 4;

/// Each subgroup has a counter for each digit, or each thread without them, and all must fit.
struct RadixShape {
  int64_t threads;
  int64_t digit_bits;
};

RadixShape radix_shape(const Keys& keys) {
  constexpr int64_t kBands = 8;
  const int64_t lanes =
      keys.counts_with_subgroups() ? current_device().capabilities().subgroup_size : 1;
  return lanes >= 8 ? RadixShape{std::min(kBands * lanes, kWorkgroupSize), 8} : RadixShape{128, 4};
}

View part_of(const at::Tensor& parts, int64_t index) { return View(parts).narrow(0, index, 1); }

void radix_select(const Keys& keys, bool leading, Rank rank, const SortTarget& target) {
  const int64_t digit_bits = tuning().select_digit_bits;
  const int64_t passes = ceil_div(keys.bits(), digit_bits);
  const int64_t bins = int64_t{1} << digit_bits;
  const int64_t filling =
      tuning().compute_units * tuning().select_workgroups_per_unit / keys.rows();
  const bool splits =
      keys.length() > tuning().select_unsplit_length && filling >= tuning().split_min_chunks;
  const Chunks chunks =
      split_into(splits ? filling : 1, keys.length(), kWorkgroupSize * tuning().select_items);
  // A workgroup that has a whole row takes all passes in one launch.
  at::Tensor totals;
  at::Tensor below;
  if (chunks.count > 1) {
    totals = allocate_tensor({keys.rows(), passes, bins + 1}, keys.count_dtype()).zero_();
    below = allocate_tensor({keys.rows(), chunks.count, bins + 1}, keys.count_dtype());
  }
  for (int64_t counted = chunks.count > 1 ? 0 : passes; counted <= passes; ++counted) {
    Launch launch = keys.start_counting("engines/sort/select.comp");
    bind_rank(launch, rank);
    target.bind(launch)
        .define("DIGIT_BITS", digit_bits)
        .define("ITEMS", tuning().select_items)
        .scalar("leading", leading, at::kInt)
        .scalar("counted", counted, at::kInt)
        .index("chunk", chunks.length)
        .divisors("chunks", chunks.count)
        .output("totals", totals, Describe::Strides)
        .output("below", below, Describe::Strides)
        .run_workgroups(keys.rows() * chunks.count);
  }
}

}  // namespace

void radix_sort(Keys keys, const SortTarget& target) {
  keys.measure();
  const RadixShape shape = radix_shape(keys);
  const int64_t rows = keys.rows();
  const int64_t radix = int64_t{1} << shape.digit_bits;
  const int64_t passes = ceil_div(keys.bits(), shape.digit_bits);
  const int64_t items = tuning().radix_items;
  const int64_t tiles = ceil_div(keys.length(), shape.threads * items);
  int64_t nodes = 1;
  for (int64_t width = tiles; width > 1; width = ceil_div(width, int64_t{1} << kFanBits)) {
    nodes += width;
  }

  const at::Tensor counts =
      allocate_tensor({passes * rows, nodes, radix}, keys.count_dtype()).zero_();
  const at::Tensor words =
      allocate_tensor({2, rows * keys.length() + shape.threads * items}, at::kUInt32);
  const at::Tensor order = allocate_tensor(words.sizes(), keys.count_dtype());
  for (int64_t pass = 0; pass < passes; ++pass) {
    const int64_t shift = pass * shape.digit_bits;
    const int64_t now = pass % 2;
    const auto start = [&](Source source) {
      Launch launch = keys.start_counting(source);
      launch.define("DIGIT_BITS", shape.digit_bits)
          .define("ITEMS", items)
          .scalar("shift", shift, at::kInt)
          .define("FAN_BITS", kFanBits)
          .divisors("tiles", tiles)
          .output("counts", View(counts).narrow(0, pass * rows, rows), Describe::Strides)
          .output("words", part_of(words, now), Describe::Address);
      return launch;
    };
    start("engines/sort/radix_count.comp")
        .define("STARTS_WORD", static_cast<int64_t>(shift % kWordBits == 0))
        .input("order", shift == kWordBits ? part_of(order, now) : View(), Describe::Address)
        .run_workgroups(rows * tiles, shape.threads);
    Launch move = start("engines/sort/radix_move.comp");
    target.bind(move)
        .define("COUNT_BYTES", order.element_size())
        .input("order", part_of(order, now), Describe::Address)
        .output("next_words", part_of(words, 1 - now), Describe::Address)
        .output("next_order", part_of(order, 1 - now), Describe::Address)
        .run_workgroups(rows * tiles, shape.threads);
  }
}

void select_leading(const Keys& keys, const SortTarget& target) {
  radix_select(keys, /*leading=*/true, target.positions.size(-1) - 1, target);
}

void select_one(const Keys& keys, Rank rank, const SortTarget& target) {
  radix_select(keys, /*leading=*/false, rank, target);
}

}  // namespace torch_vk
