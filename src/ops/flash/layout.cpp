#include "ops/flash/layout.h"

#include <c10/util/CallOnce.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "backend/allocator.h"
#include "kernel/current_device.h"

namespace torch_vk::ops::flash {
namespace {

struct Place {
  int64_t row;
  int64_t column;

  bool operator==(const Place&) const = default;
};

/// Of each thread, where its elements lie in a matrix.
using Places = std::vector<std::vector<Place>>;
using Table = std::vector<int64_t>;

enum class MatrixUse : uint8_t { Sum, A, B };

/// What layout.comp tells. It has room for an element too many, to show any that a driver repeats.
at::Tensor ask_driver(at::ScalarType dtype, int64_t mma_size) {
  const CapturePause at_once;
  const int64_t threads = current_device().capabilities().subgroup_size;
  const at::Tensor places =
      allocate_tensor({3, threads, mma_size * mma_size / threads + 1}, at::kInt);
  Launch("ops/flash/layout.comp", dtype)
      .define("MMA_SIZE", mma_size)
      .require_full_subgroups()
      .result("places", places)
      .run_workgroups(1, threads);
  return places.cpu();
}

Places places_of(const at::Tensor& told, MatrixUse use, int64_t mma_size, bool transposed) {
  const auto numbers = told.accessor<int32_t, 3>()[static_cast<int64_t>(use)];
  Places places(numbers.size(0));
  for (int64_t thread = 0; thread < numbers.size(0); ++thread) {
    for (int64_t element = 0; element < numbers.size(1); ++element) {
      if (const int64_t number = numbers[thread][element]; number >= 0) {
        const int64_t down = number / mma_size;
        const int64_t right = number % mma_size;
        places[thread].push_back(transposed ? Place{right, down} : Place{down, right});
      }
    }
  }
  return places;
}

/// The rows, or columns, that a thread has, in the order of its elements.
Table lines_of(const std::vector<Place>& places, int64_t Place::* axis) {
  Table lines;
  for (const Place& place : places) {
    if (std::ranges::find(lines, place.*axis) == lines.end()) {
      lines.push_back(place.*axis);
    }
  }
  return lines;
}

/// Which element lies at each point of a grid, row by row.
Table elements_of(const std::vector<Place>& places, const Table& rows, const Table& columns) {
  Table elements;
  for (const int64_t row : rows) {
    for (const int64_t column : columns) {
      elements.push_back(std::ranges::find(places, Place{row, column}) - places.begin());
    }
  }
  return elements;
}

bool has_each_once(Table table, int64_t count) {
  Table all(count);
  std::iota(all.begin(), all.end(), 0);
  std::ranges::sort(table);
  return table == all;
}

Literal as_nibbles(const Table& table) {
  std::array<int64_t, 2> words{};
  for (size_t i = 0; i < table.size(); ++i) {
    words.at(i / 8) |= table[i] << (i % 8 * 4);
  }
  return Literal::interned(c10::str("uvec2(", words[0], "u, ", words[1], "u)"));
}

/// Guesses a grid from the first thread, and checks every element of every thread against it.
std::optional<Layout> find_grid(const Places& sum, const Places& held, int64_t mma_size) {
  const int64_t threads = std::ssize(sum);
  const int64_t count = mma_size * mma_size / threads;
  const auto rows = [&](int64_t thread) { return lines_of(sum[thread], &Place::row); };
  const auto columns = [&](int64_t thread) { return lines_of(sum[thread], &Place::column); };
  const int64_t own_columns = std::ssize(columns(0));
  if (count > 16 || std::ssize(rows(0)) * own_columns != count) {
    return std::nullopt;
  }
  const int64_t lanes = mma_size / own_columns;
  int64_t stride = 1;
  while (stride * lanes < threads && lanes > 1 && rows(stride) != rows(0)) {
    stride *= 2;
  }
  const Table sum_elements = elements_of(sum[0], rows(0), columns(0));
  const Table held_elements = elements_of(held[0], rows(0), columns(0));
  Table row_lines;
  Table column_lines;
  for (int64_t thread = 0; thread < threads; ++thread) {
    const int64_t lane = thread / stride % lanes;
    const Table own_rows = rows(thread - lane * stride);
    const Table lane_columns = columns(lane * stride);
    if (std::ssize(sum[thread]) != count || std::ssize(held[thread]) != count ||
        elements_of(sum[thread], own_rows, lane_columns) != sum_elements ||
        elements_of(held[thread], own_rows, lane_columns) != held_elements) {
      return std::nullopt;
    }
    if (lane == 0) {
      row_lines.insert(row_lines.end(), own_rows.begin(), own_rows.end());
    }
    if (thread == lane * stride) {
      column_lines.insert(column_lines.end(), lane_columns.begin(), lane_columns.end());
    }
  }
  if (!has_each_once(sum_elements, count) || !has_each_once(held_elements, count) ||
      !has_each_once(row_lines, mma_size) || !has_each_once(column_lines, mma_size)) {
    return std::nullopt;
  }
  return Layout{.mma_size = mma_size,
                .own_rows = count / own_columns,
                .lane_stride = stride,
                .row_lines = as_nibbles(row_lines),
                .column_lines = as_nibbles(column_lines),
                .sum_elements = as_nibbles(sum_elements),
                .held_elements = as_nibbles(held_elements)};
}

std::optional<Layout> layout_in_registers(at::ScalarType dtype, int64_t mma_size) {
  // The caller may be under a dispatch mode, which need not see this.
  const c10::impl::ExcludeDispatchKeyGuard no_modes(c10::python_ks);
  const at::Tensor told = ask_driver(dtype, mma_size);
  for (const bool transposed : {false, true}) {
    const auto places = [&](MatrixUse use) { return places_of(told, use, mma_size, transposed); };
    const MatrixUse held = transposed ? MatrixUse::B : MatrixUse::A;
    if (auto layout = find_grid(places(MatrixUse::Sum), places(held), mma_size)) {
      layout->transposed = transposed;
      return layout;
    }
  }
  return std::nullopt;
}

}  // namespace

void Layout::describe_to(Launch& launch) const {
  launch.require_full_subgroups()
      .define("MMA_SIZE", mma_size)
      .define("LANE_STRIDE", lane_stride)
      .define("TRANSPOSED", static_cast<int64_t>(transposed))
      .define_text("ROW_LINES", row_lines)
      .define_text("COLUMN_LINES", column_lines);
  if (sum_elements && held_elements) {
    launch.define_text("SUM_ELEMENTS", *sum_elements).define_text("HELD_ELEMENTS", *held_elements);
  }
}

std::optional<Layout> matrix_layout(at::ScalarType dtype) {
  const gpu::Capabilities& capabilities = current_device().capabilities();
  const int64_t mma_size =
      dtype == at::kHalf ? tuning().float16_mma_size : tuning().bfloat16_mma_size;
  const int64_t subgroup = capabilities.subgroup_size;
  // Each thread takes whole fours of a block.
  if (dtype == at::kFloat || subgroup < mma_size || 4 * subgroup > mma_size * mma_size ||
      !capabilities.subgroup_operations.shuffle || !capabilities.subgroup_operations.vote) {
    return std::nullopt;
  }
  const Layout staged{.mma_size = mma_size, .transposed = true};
  if (tuning().attention_scores_in_registers == 0) {
    return staged;
  }
  struct Known {
    c10::once_flag asked;
    std::optional<Layout> layout;
  };
  static std::array<std::array<Known, 2>, gpu::kMaxDevices> all;
  Known& known = all.at(current_index())[dtype == at::kHalf ? 0 : 1];
  c10::call_once(known.asked, [&] { known.layout = layout_in_registers(dtype, mma_size); });
  return known.layout.value_or(staged);
}

}  // namespace torch_vk::ops::flash
