// Scans in one launch, or in two where lines are split: the first gives each chunk's total. No
// workgroup waits for another.
//
// An element's result is ... + (far + (near + its thread's elements so far)), where each term sums
// one after another what precedes it at that level. At a level's end the innermost sum is the very
// number that the next one starts from. So, as in a serial loop, rounding never moves the sum
// against the sign of an element, and a zero does not move it at all. A subgroup's own scan, whose
// order is the driver's, could not promise that.

#include "engines/scan/scan.h"

#include <array>
#include <bit>

#include "backend/allocator.h"
#include "engines/elementwise/operands.h"
#include "engines/scan/chunks.h"
#include "kernel/dtypes.h"

namespace torch_vk {
namespace {

constexpr std::array<Literal, 6> kScanMacros = {"SCAN_SUM", "SCAN_WIDE_SUM", "SCAN_PRODUCT",
                                                "SCAN_MAX", "SCAN_MIN",      "SCAN_LOGSUMEXP"};

/// No more terms are summed one after another, since the error grows with their number.
constexpr int64_t kMostTilesPerChunk = 64;

int64_t rounded_up(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

/// A workgroup's tile of [outer, length, inner] is [slices, team * items, width].
struct ScanTile {
  ScanTile(const View& source, int64_t most_items, int64_t bytes_per_item) {
    constexpr int64_t kMostBytes = kSharedBytes / 2 / kWorkgroupSize;
    const auto fitting =
        static_cast<int64_t>(std::bit_floor<uint64_t>(kMostBytes / bytes_per_item));
    items = std::min({most_items, fitting, rounded_up(std::max(source.sizes[1], kVectorWidth))});
    const int64_t side_by_side = std::min(rounded_up(source.sizes[2]), tuning().scan_columns);
    team = std::min(rounded_up(ceil_div(source.sizes[1], items)), kWorkgroupSize / side_by_side);
    const int64_t lines = kWorkgroupSize / team;
    width = std::min(source.sizes[2], lines);
    slices = source.sizes[1] <= team * items ? lines / width : 1;
  }

  int64_t items;
  int64_t team;
  int64_t width;
  int64_t slices;
};

Chunks scan_chunks(const ScanTile& tile, int64_t length, int64_t workgroups) {
  const int64_t span = tile.team * tile.items;
  const int64_t tiles = ceil_div(length, span);
  const int64_t filling = tuning().compute_units * tuning().scan_workgroups_per_unit / workgroups;
  // A second launch pays only if it adds many workgroups.
  const bool splits = tiles > tuning().scan_unsplit_tiles && filling >= tuning().split_min_chunks;
  // Each workgroup reads its lines' totals, which must not outweigh its own work.
  const int64_t wanted = splits ? std::min(filling, span) : 1;
  return split_into(std::max(wanted, ceil_div(tiles, kMostTilesPerChunk)), length, span);
}

void scan(Scan kind, const View& source, const View& target, const View& positions) {
  const int64_t outer = source.sizes[0];
  const int64_t length = source.sizes[1];
  const int64_t inner = source.sizes[2];
  const auto value_bytes = static_cast<int64_t>(c10::elementSize(widened(target.dtype)));
  // Each item of a logarithmic sum is a lot of code.
  const int64_t most_items = ceil_div(tuning().scan_items, kind == Scan::LogSumExp ? 2 : 1);
  const ScanTile tile(source, most_items,
                      value_bytes + (positions.defined() ? positions.element_size() : 0));
  const int64_t column_blocks = ceil_div(inner, tile.width);
  const int64_t unsplit = ceil_div(outer, tile.slices) * column_blocks;
  const Chunks chunks = scan_chunks(tile, length, unsplit);
  // Room for any kind's total: two values, or one and a position.
  const int64_t total_bytes = kind == Scan::Max || kind == Scan::Min ? 16 : 2 * value_bytes;

  // A single row may end within a vector.
  const auto has_vectors = [&](const View& view) {
    return view.restride({outer, kVectorWidth}, {length, 1}).is_vectorizable(1, kVectorWidth);
  };
  const bool vectors = inner == 1 && tile.items >= kVectorWidth && !positions.defined() &&
                       source.numel() >= tuning().min_vectorized_elements && has_vectors(source) &&
                       has_vectors(target);

  const auto start = [&] {
    Launch launch("engines/scan/scan.comp", target.dtype);
    launch.define(kScanMacros.at(static_cast<size_t>(kind)), 1)
        .define("ITEMS", tile.items)
        .define("TOTAL_BYTES", total_bytes)
        .scalar("team_shift", std::countr_zero(static_cast<uint64_t>(tile.team)), at::kInt)
        .define("VECTORS", static_cast<int64_t>(vectors))
        .scalar("zero", 0, at::kInt)
        .scalar("one", 1, c10::toRealValueType(target.dtype))
        .index("workgroups", unsplit * chunks.count)
        .index("outer", outer)
        .index("extent", length)
        .index("inner", inner)
        .index("slices", tile.slices)
        .index("chunk", chunks.length)
        .index("step", kWorkgroupSize * inner / tile.width)
        .divisors("width", tile.width)
        .divisors("grid", {chunks.count, column_blocks})
        .input("source", source, Describe::Address);
    return launch;
  };
  at::Tensor totals;
  if (chunks.count > 1) {
    totals = allocate_tensor({outer * chunks.count * inner * total_bytes}, at::kByte);
    start().result("totals", totals, Describe::Address).run_workgroups(unsplit * chunks.count);
  }
  start()
      .divisors("run", ceil_div(chunks.count, tile.team))
      .input("totals", totals, Describe::Address)
      .output("target", target, Describe::Address)
      .output("positions", positions, Describe::Address)
      .run_workgroups(unsplit * chunks.count);
}

}  // namespace

void scan_along(Scan kind, const at::Tensor& self, int64_t dim, const at::Tensor& values,
                const View& indices) {
  dim = c10::maybe_wrap_dim(dim, self.dim());
  if (self.numel() == 0) {
    return;
  }
  const at::Tensor source = self.contiguous();
  const DenseOutput target(values);
  scan(kind, View(source).around(dim, dim), target.tensor(), indices);
  target.write_back();
}

}  // namespace torch_vk
