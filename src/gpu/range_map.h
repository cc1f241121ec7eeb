#pragma once

#include <cstdint>
#include <iterator>
#include <map>
#include <utility>

namespace torch_vk::gpu {

/// Values for disjoint ranges [begin, end) of addresses.
template <typename Value>
class RangeMap {
 public:
  bool empty() const { return ranges_.empty(); }

  void erase(uint64_t begin, uint64_t end) {
    if (begin < end) {
      split_at(begin);
      split_at(end);
      ranges_.erase(ranges_.lower_bound(begin), ranges_.lower_bound(end));
    }
  }

  void assign(uint64_t begin, uint64_t end, Value value) {
    if (begin < end) {
      erase(begin, end);
      ranges_.emplace(begin, Range{end, std::move(value)});
    }
  }

  /// Calls `visit` with the value of each range that shares an address with this one.
  template <typename Visit>
  void for_each(uint64_t begin, uint64_t end, const Visit& visit) const {
    auto range = ranges_.upper_bound(begin);
    if (range != ranges_.begin() && std::prev(range)->second.end > begin) {
      --range;
    }
    for (; begin < end && range != ranges_.end() && range->first < end; ++range) {
      visit(range->second.value);
    }
  }

 private:
  struct Range {
    uint64_t end;
    Value value;
  };

  void split_at(uint64_t address) {
    const auto after = ranges_.lower_bound(address);
    if (after == ranges_.begin()) {
      return;
    }
    if (Range& range = std::prev(after)->second; range.end > address) {
      ranges_.emplace_hint(after, address, Range{std::exchange(range.end, address), range.value});
    }
  }

  std::map<uint64_t, Range> ranges_;
};

}  // namespace torch_vk::gpu
