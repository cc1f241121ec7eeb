#include "backend/overlap.h"

#include <ATen/MemoryOverlap.h>
#include <c10/util/SmallVector.h>
#include <c10/util/generic_math.h>

#include <algorithm>
#include <functional>
#include <span>

#include "gpu/fault_tracker.h"
#include "gpu/registry.h"
#include "kernel/view.h"

namespace torch_vk {
namespace {

/// Any multiple of a positive stride, from `low` times to `high` times.
struct Multiples {
  int64_t stride;
  int64_t low;
  int64_t high;
};

/// Whether elements meet is a bounded linear Diophantine equation. With the largest stride first,
/// the layouts that slicing gives leave a choice or two for each term.
class StrideSum {
 public:
  void add(int64_t stride, int64_t low, int64_t high) {
    if (stride == 0) {
      return;
    }
    auto* place = std::ranges::lower_bound(terms_, stride, std::greater(), &Multiples::stride);
    if (place != terms_.end() && place->stride == stride) {
      place->low += low;
      place->high += high;
    } else {
      terms_.insert(place, {stride, low, high});
    }
  }

  /// Also true if the search grows long.
  bool may_equal(int64_t target) const {
    int64_t tries_left = 1024;
    return search({terms_.data(), terms_.size()}, target, tries_left);
  }

 private:
  static bool search(std::span<const Multiples> terms, int64_t target, int64_t& tries_left) {
    if (terms.empty()) {
      return target == 0;
    }
    int64_t least = 0;
    int64_t most = 0;
    for (const Multiples& term : terms.subspan(1)) {
      least += term.low * term.stride;
      most += term.high * term.stride;
    }
    const auto [stride, low, high] = terms.front();
    const int64_t first = std::max(low, -c10::div_floor_integer(most - target, stride));
    const int64_t last = std::min(high, c10::div_floor_integer(target - least, stride));
    for (int64_t times = first; times <= last; ++times) {
      --tries_left;
      if (tries_left < 0 || search(terms.subspan(1), target - times * stride, tries_left)) {
        return true;
      }
    }
    return false;
  }

  c10::SmallVector<Multiples, 8> terms_;
};

int64_t start_of(const c10::Storage& storage) { return reinterpret_cast<int64_t>(storage.data()); }

int64_t start_of(const at::Tensor& tensor) {
  return start_of(tensor.storage()) + tensor.storage_offset() * tensor.element_size();
}

/// By address, since DLPack and slices of a storage give one memory several storages.
bool storages_overlap(const at::Tensor& a, const at::Tensor& b) {
  const c10::Storage& first = a.unsafeGetTensorImpl()->unsafe_storage();
  const c10::Storage& second = b.unsafeGetTensorImpl()->unsafe_storage();
  if (!first || !second) {
    return false;
  }
  const int64_t distance = start_of(second) - start_of(first);
  return distance < static_cast<int64_t>(first.nbytes()) &&
         -distance < static_cast<int64_t>(second.nbytes());
}

bool may_share_bytes(const at::Tensor& a, const at::Tensor& b) {
  StrideSum distance;
  distance.add(1, 1 - b.element_size(), a.element_size() - 1);
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    distance.add(a.size(dim) > 1 ? a.stride(dim) * a.element_size() : 0, 0, a.size(dim) - 1);
  }
  for (int64_t dim = 0; dim < b.dim(); ++dim) {
    distance.add(b.size(dim) > 1 ? b.stride(dim) * b.element_size() : 0, 1 - b.size(dim), 0);
  }
  return distance.may_equal(start_of(b) - start_of(a));
}

/// Whether each element of one tensor lies on its counterpart in the other, and on no other.
bool is_same_view(const at::Tensor& a, const at::Tensor& b) {
  return start_of(a) == start_of(b) && a.element_size() == b.element_size() &&
         a.sizes() == b.sizes() && a.strides() == b.strides() && !has_shared_elements(a);
}

}  // namespace

bool needs_snapshot(const at::Tensor& input, const at::Tensor& output, OnOverlap policy) {
  if (!storages_overlap(input, output) || input.numel() == 0) [[likely]] {
    return false;
  }
  if (output.numel() == 0) {
    return true;  // an out= argument may yet be resized over the input
  }
  if (policy >= OnOverlap::Pointwise && is_same_view(input, output)) {
    return false;
  }
  if (policy == OnOverlap::Refuse) {
    at::assert_no_overlap(output, input);
  } else if (policy == OnOverlap::InPlace ? input.sizes() == output.sizes()
                                          : policy != OnOverlap::Copy) {
    at::assert_no_partial_overlap(output, input);
  }
  return may_share_bytes(input, output);
}

bool needs_snapshot(const std::optional<at::Tensor>& input, const at::Tensor& output,
                    OnOverlap policy) {
  return input && needs_snapshot(*input, output, policy);
}

bool needs_snapshot(const at::ITensorListRef& inputs, const at::Tensor& output, OnOverlap policy) {
  bool needed = false;
  for (const at::Tensor& input : inputs) {
    needed |= needs_snapshot(input, output, policy);
  }
  return needed;
}

bool needs_snapshot(const c10::List<std::optional<at::Tensor>>& inputs, const at::Tensor& output,
                    OnOverlap policy) {
  bool needed = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    needed |= needs_snapshot(inputs.get(i), output, policy);
  }
  return needed;
}

at::Tensor snapshot(const at::Tensor& input) {
  if (!input.defined()) {
    return input;
  }
  at::DimVector sizes(input.sizes());
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    sizes[dim] = input.stride(dim) == 0 ? std::min<int64_t>(sizes[dim], 1) : sizes[dim];
  }
  return input.as_strided(sizes, input.strides()).clone().expand(input.sizes());
}

std::optional<at::Tensor> snapshot(const std::optional<at::Tensor>& input) {
  return input ? std::optional(snapshot(*input)) : std::nullopt;
}

std::vector<at::Tensor> snapshot(const at::ITensorListRef& inputs) {
  std::vector<at::Tensor> copies;
  for (const at::Tensor& input : inputs) {
    copies.push_back(snapshot(input));
  }
  return copies;
}

c10::List<std::optional<at::Tensor>> snapshot(const c10::List<std::optional<at::Tensor>>& inputs) {
  c10::List<std::optional<at::Tensor>> copies;
  for (size_t i = 0; i < inputs.size(); ++i) {
    copies.push_back(snapshot(inputs.get(i)));
  }
  return copies;
}

at::Tensor safe_input(const at::Tensor& input, const at::Tensor& output, OnOverlap policy) {
  return needs_snapshot(input, output, policy) ? snapshot(input) : input;
}

bool may_shed_fault(const at::Tensor& output) {
  return output.is_privateuseone() && gpu::device(output.device().index()).faults().is_watching() &&
         output.is_non_overlapping_and_dense();
}

void shed_fault(const at::Tensor& output) {
  const gpu::Access bytes = View(output).access(gpu::Use::Overwrite);
  gpu::device(output.device().index()).faults().forget(bytes.begin, bytes.end);
}

bool overlaps_itself(at::IntArrayRef sizes, at::IntArrayRef strides) {
  if (std::ranges::find(sizes, 0) != sizes.end()) {
    return false;
  }
  // Of two elements that meet, one is ahead in the first dimension in which they differ.
  for (size_t first = 0; first < sizes.size(); ++first) {
    if (sizes[first] == 1 || strides[first] == 0) {
      continue;
    }
    StrideSum distance;
    for (size_t dim = first; dim < sizes.size(); ++dim) {
      distance.add(sizes[dim] > 1 ? strides[dim] : 0, dim == first ? 1 : 1 - sizes[dim],
                   sizes[dim] - 1);
    }
    if (distance.may_equal(0)) {
      return true;
    }
  }
  return false;
}

bool has_shared_elements(const at::Tensor& tensor) {
  return !tensor.is_non_overlapping_and_dense() &&
         (at::has_internal_overlap(tensor) == at::MemOverlap::Yes ||
          overlaps_itself(tensor.sizes(), tensor.strides()));
}

void check_no_shared_elements(const at::Tensor& output) {
  TORCH_CHECK(!has_shared_elements(output),
              "unsupported operation: more than one element of the written-to tensor refers to a "
              "single memory location. Please clone() the tensor first.");
}

}  // namespace torch_vk
