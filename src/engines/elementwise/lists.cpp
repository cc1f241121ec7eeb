#include "engines/elementwise/lists.h"

#include <algorithm>

#include "gpu/registry.h"
#include "kernel/dtypes.h"

namespace torch_vk {
namespace {

constexpr size_t kRowsPerLaunch = 64;

/// The words of a row in the table that chunks.glsl reads.
enum Word : uint8_t { kFirstWorkgroup, kElements, kExtra, kAddresses };
constexpr size_t kWordsPerRow = kAddresses + std::tuple_size_v<Columns>;

struct Span {
  uintptr_t begin;
  uintptr_t end;
  size_t row;
  bool written;
};

/// Only a row's own tensors may share memory with a written one, and then all of it.
bool has_conflict(std::vector<Span>& spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  for (auto first = spans.begin(); first != spans.end(); ++first) {
    for (auto other = first + 1; other != spans.end() && other->begin < first->end; ++other) {
      if ((first->written || other->written) &&
          (first->row != other->row || first->begin != other->begin)) {
        return true;
      }
    }
  }
  return false;
}

/// A bit for each column that is there and is not only used in this way.
int64_t columns_except(const Columns& columns, Column::Use use) {
  int64_t bits = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    bits |= static_cast<int64_t>(!columns[i].tensors.empty() && columns[i].use != use) << i;
  }
  return bits;
}

}  // namespace

bool has_same_dense_layout(const at::Tensor& tensor, const at::Tensor& like) {
  return tensor.sizes() == like.sizes() && like.is_non_overlapping_and_dense() &&
         !tensor.is_neg() &&
         (tensor.strides() == like.strides() || (tensor.is_contiguous() && like.is_contiguous()));
}

bool can_run_together(const Columns& columns) {
  const at::TensorList first = columns[0].tensors;
  if (first.empty() || !first[0].is_privateuseone() || !first[0].is_floating_point() ||
      !is_computable(first[0].scalar_type())) {
    return false;
  }
  std::vector<Span> spans;
  spans.reserve(first.size() * columns.size());
  for (const auto& [tensors, use] : columns) {
    if (!tensors.empty() && tensors.size() != first.size()) {
      return false;
    }
    for (size_t row = 0; row < tensors.size(); ++row) {
      const at::Tensor& tensor = tensors[row];
      if (!tensor.defined() || tensor.layout() != at::kStrided || tensor.is_nested() ||
          tensor.device() != first[0].device() || tensor.dtype() != first[0].dtype() ||
          !has_same_dense_layout(tensor, first[row])) {
        return false;
      }
      const auto begin = reinterpret_cast<uintptr_t>(tensor.const_data_ptr());
      spans.push_back({begin, begin + tensor.nbytes(), row, use != Column::Use::Read});
    }
  }
  return !has_conflict(spans);
}

int64_t count_chunks(const at::Tensor& tensor) {
  return ceil_div(tensor.numel(), tuning().foreach_chunk);
}

void run_over_rows(const Launch& kernel, const Columns& columns, RowWord word) {
  const at::TensorList first = columns[0].tensors;
  for (size_t start = 0; start < first.size(); start += kRowsPerLaunch) {
    Launch launch = kernel;
    std::array<int64_t, kRowsPerLaunch * kWordsPerRow> table{};
    int64_t workgroups = 0;
    for (size_t row = start; row < start + kRowsPerLaunch; ++row) {
      int64_t* words = &table[(row - start) * kWordsPerRow];
      words[kFirstWorkgroup] = workgroups;
      if (row >= first.size()) {
        continue;
      }
      workgroups += count_chunks(first[row]);
      words[kElements] = first[row].numel();
      words[kExtra] = word ? word(launch, row) : 0;
      for (size_t i = 0; i < columns.size(); ++i) {
        if (const auto& [tensors, use] = columns[i]; !tensors.empty()) {
          words[kAddresses + i] =
              launch.reach(tensors[row], use, static_cast<uint16_t>(1 + row - start));
        }
      }
    }
    launch.define("ROWS", kRowsPerLaunch)
        .define("CHUNK", tuning().foreach_chunk)
        .define("ELEMENT_BYTES", first[0].element_size())
        .define("READ_COLUMNS", columns_except(columns, Column::Use::Overwrite))
        .define("WRITTEN_COLUMNS", columns_except(columns, Column::Use::Read))
        .words("table", table)
        .run_workgroups(workgroups);
  }
}

Launch list_kernel(at::ScalarType dtype, const Function& function, int64_t operands, int64_t target,
                   LastOperand last) {
  constexpr std::array<Literal, 5> kOperands = {"x[0]", "x[0], x[1]", "x[0], x[1], x[2]",
                                                "x[0], x[1], x[2], x[3]",
                                                "x[0], x[1], x[2], x[3], x[4]"};
  constexpr std::array<Literal, 4> kLast = {"", ", row_scalar()", ", narrow(row_scalar())",
                                            ", T(load_other_at(0))"};
  Launch kernel("engines/elementwise/lists.comp", dtype);
  function.bind(kernel);
  kernel.define("TARGET", target)
      .define_text("OPERANDS", kOperands.at(operands - 1))
      .define_text("LAST_OPERAND", kLast.at(static_cast<size_t>(last)));
  return kernel;
}

}  // namespace torch_vk
