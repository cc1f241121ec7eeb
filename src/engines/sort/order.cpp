// Chooses between the bitonic network, the radix sort and the radix select.

#include "engines/sort/order.h"

#include <ATen/ops/ne.h>

#include <bit>

#include "backend/allocator.h"
#include "engines/scan/chunks.h"
#include "engines/sort/radix.h"

namespace torch_vk {
namespace {

/// The longest row that the network takes, with a key and a position for each element.
int64_t largest_tile(const Keys& keys) {
  const auto fitting = static_cast<uint64_t>(kSharedBytes / (keys.bytes_per_key() + 4));
  return std::min(tuning().sort_tile, static_cast<int64_t>(std::bit_floor(fitting)));
}

void run_network(const Keys& keys, const SortTarget& target, std::optional<Rank> rank = {}) {
  constexpr int64_t kSmallestTile = 1024;
  constexpr int64_t kEntriesPerThread = 8;
  const auto levels =
      static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(keys.length() - 1)));
  const int64_t tile = std::max(int64_t{1} << levels, kSmallestTile);
  Launch launch = keys.start("engines/sort/bitonic.comp");
  if (rank) {
    bind_rank(launch, *rank);
  }
  target.bind(launch)
      .define("TILE", tile)
      .scalar("levels", levels, at::kInt)
      .run_workgroups(ceil_div(keys.rows(), tile >> levels),
                      std::min(tile / kEntriesPerThread, kWorkgroupSize));
}

void sort_keys(const Keys& keys, const SortTarget& target) {
  keys.length() > largest_tile(keys) ? radix_sort(keys, target) : run_network(keys, target);
}

bool selects(const Keys& keys) {
  return keys.length() >= tuning().select_min_length || keys.length() > largest_tile(keys);
}

/// Room for `count` elements of each row.
Ranked allocate_ranked(const at::Tensor& rows, int64_t count,
                       at::ScalarType position_dtype = at::kLong) {
  at::DimVector sizes(rows.sizes());
  sizes.back() = count;
  return {allocate_tensor(sizes, rows.scalar_type()), allocate_tensor(sizes, position_dtype)};
}

}  // namespace

void sort_into(const at::Tensor& rows, bool descending, const Ranked& out) {
  if (out.positions.numel() == 0) {
    return;
  }
  const Keys keys(rows, descending);
  const DenseOutput values(out.values);
  const DenseOutput positions(out.positions);
  const int64_t kept = out.positions.size(-1);
  if (kept == 1 && selects(keys)) {
    select_leading(keys, {values.tensor(), positions.tensor(), {}});
  } else if (2 * kept <= keys.length() && selects(keys)) {
    const Ranked chosen = allocate_ranked(rows, kept);
    select_leading(keys, {chosen.values, chosen.positions, {}});
    sort_keys(Keys(chosen.values, descending),
              {values.tensor(), positions.tensor(), chosen.positions});
  } else {
    sort_keys(keys, {values.tensor(), positions.tensor(), {}});
  }
  values.write_back();
  positions.write_back();
}

Ranked sort_rows(const at::Tensor& rows, std::optional<Bounds> bounds) {
  const Keys keys(rows, /*descending=*/false, bounds);
  Ranked sorted = allocate_ranked(rows, keys.length(), keys.count_dtype());
  if (rows.numel() > 0) {
    sort_keys(keys, {sorted.values, sorted.positions, {}});
  }
  return sorted;
}

Ranked element_of_rank(const at::Tensor& rows, Rank rank) {
  Ranked found = allocate_ranked(rows, 1);
  if (rows.numel() > 0) {
    const Keys keys(rows, /*descending=*/false);
    const SortTarget target{found.values, found.positions, {}};
    selects(keys) ? select_one(keys, rank, target) : run_network(keys, target, rank);
  }
  return found;
}

at::Tensor run_starts(const at::Tensor& rows) {
  const at::Tensor starts = allocate_tensor(rows.sizes(), at::kBool);
  starts.slice(-1, 0, 1).fill_(true);
  at::Tensor later = starts.slice(-1, 1);
  at::ne_out(later, rows.slice(-1, 1), rows.slice(-1, 0, -1));
  return starts;
}

}  // namespace torch_vk
