#include "kernel/tuning.h"

#include <ATen/core/Dict.h>
#include <torch/library.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "kernel/current_device.h"
#include "kernel/tuning_changes.h"

namespace torch_vk {
namespace {

using Element = gpu::MatrixShape::Element;
using Values = c10::Dict<std::string, int64_t>;

struct Entry {
  std::string_view name;
  int64_t Tuning::* field;
  int64_t on_gpu;
  int64_t on_software;
  int64_t least;
  int64_t greatest = int64_t{1} << 32;
  bool is_tile = false;
};

const std::vector<Entry>& entries() {
  static const auto* const all = new std::vector<Entry>{
#define NUMBER(name, ...) {#name, &Tuning::name, __VA_ARGS__},
#define TILE(name, ...) {#name, &Tuning::name, __VA_ARGS__, true},
#include "kernel/tuning_entries.h"
#undef NUMBER
#undef TILE
  };
  return *all;
}

/// Our kernels take square matrices of 8 or 16.
int64_t largest_mma_size(const gpu::Capabilities& capabilities, Element element) {
  for (const uint32_t size : {16, 8}) {
    if (std::ranges::count(capabilities.matrix_shapes,
                           gpu::MatrixShape{element, size, size, size}) > 0) {
      return size;
    }
  }
  return 0;
}

/// What glsl/subgroups.glsl promises.
bool has_usable_subgroups(const gpu::Capabilities& capabilities) {
  const gpu::SubgroupOperations& has = capabilities.subgroup_operations;
  return capabilities.full_subgroups && capabilities.subgroup_size >= 4 &&
         capabilities.subgroup_size <= 64 && has.vote && has.arithmetic && has.ballot &&
         has.shuffle && has.shuffle_relative;
}

Tuning defaults(const gpu::Capabilities& capabilities, bool software) {
  Tuning table{};
  for (const Entry& entry : entries()) {
    table.*entry.field = software ? entry.on_software : entry.on_gpu;
  }
  // Integrated GPUs have few registers and little shared memory to hide latency with.
  if (capabilities.unified_memory && !capabilities.tuned_for_software) {
    table.gemm_large_tiles = 0;
  }
  table.compute_units = capabilities.compute_units;
  table.use_subgroups = has_usable_subgroups(capabilities);
  table.float16_mma_size = largest_mma_size(capabilities, Element::Float16);
  table.bfloat16_mma_size = largest_mma_size(capabilities, Element::BFloat16);
  for (const gpu::MatrixShape& shape : capabilities.matrix_shapes) {
    if (shape.element == Element::Int8 && shape.m == table.float16_mma_size && shape.n == shape.m &&
        (shape.k == shape.m || shape.k == 2 * shape.m)) {
      table.int8_mma_depth = std::max<int64_t>(table.int8_mma_depth, shape.k);
    }
  }
  return table;
}

std::array<std::atomic<const Tuning*>, gpu::kMaxDevices> tables{};
thread_local const Tuning* scoped_table = nullptr;

/// A table is never changed or freed, since another thread may be reading it.
const Tuning* keep(const Tuning& table) {
  static std::mutex mutex;
  static auto* const kept = new std::deque<Tuning>;
  const std::scoped_lock lock(mutex);
  return &kept->emplace_back(table);
}

/// The current device takes the defaults of a GPU or of the software driver, and then the changes.
/// No other thread may be in an operator meanwhile.
void set_tuning(const Values& changes, std::optional<bool> software) {
  const gpu::Capabilities& capabilities = gpu::capabilities(current_index());
  const Tuning start = defaults(capabilities, software.value_or(capabilities.tuned_for_software));
  TuningChanges checked;
  for (const auto& change : changes) {
    checked.add(change.key(), change.value());
  }
  const Tuning table = checked.applied_to(start);
  for (const auto size :
       {&Tuning::float16_mma_size, &Tuning::bfloat16_mma_size, &Tuning::int8_mma_depth}) {
    TORCH_CHECK_VALUE(table.*size == 0 || table.*size == start.*size,
                      "the device has no cooperative matrices of size ", table.*size);
  }
  TORCH_CHECK_VALUE(table.use_subgroups <= start.use_subgroups,
                    "the device lacks the subgroup operations");
  TORCH_CHECK_VALUE(table.transpose_tile % 16 == 0, "transpose_tile must be 0, 16 or 32");
  tables[current_index()] = keep(table);
}

Values tuning_values() {
  Values values;
  for (const Entry& entry : entries()) {
    values.insert(std::string(entry.name), tuning().*entry.field);
  }
  return values;
}

TORCH_LIBRARY_FRAGMENT(torch_vk, library) {
  library.def("set_tuning(Dict(str, int) changes, bool? software=None) -> ()", &set_tuning);
  library.def("tuning", &tuning_values);
}

}  // namespace

TuningChanges::TuningChanges(std::string_view text) {
  std::istringstream words{std::string(text)};
  std::string name;
  for (int64_t value = 0; std::getline(words >> std::ws, name, '=') >> value;) {
    add(name, value);
  }
}

void TuningChanges::add(std::string_view name, int64_t value) {
  const auto entry = std::ranges::find(entries(), name, &Entry::name);
  TORCH_CHECK_VALUE(entry != entries().end(), "the tuning table has no entry ", name);
  TORCH_CHECK_VALUE(value >= entry->least && value <= entry->greatest &&
                        (!entry->is_tile || std::popcount(static_cast<uint64_t>(value)) <= 1),
                    name, " must be ", entry->is_tile ? "a power of two " : "", "from ",
                    entry->least, " to ", entry->greatest, ", but is ", value);
  values_.emplace_back(entry->field, value);
}

Tuning TuningChanges::applied_to(Tuning table) const {
  for (const auto& [field, value] : values_) {
    table.*field = value;
  }
  return table;
}

TuningScope::TuningScope(const TuningChanges& changes)
    : table_(changes.applied_to(tuning())), outer_(std::exchange(scoped_table, &table_)) {}

TuningScope::~TuningScope() { scoped_table = outer_; }

const Tuning& tuning() {
  if (scoped_table != nullptr) {
    return *scoped_table;
  }
  const c10::DeviceIndex device = current_index();
  std::atomic<const Tuning*>& table = tables.at(device);
  if (table == nullptr) [[unlikely]] {
    const gpu::Capabilities& capabilities = gpu::capabilities(device);
    const Tuning* none = nullptr;
    table.compare_exchange_strong(none,
                                  keep(defaults(capabilities, capabilities.tuned_for_software)));
  }
  return *table;
}

}  // namespace torch_vk
