#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <vector>

namespace torch_vk::ops {

/// A sparse matrix that resizes one axis: each position of the result is a weighted sum of a few
/// positions of the source, its taps. It follows from sizes alone, so the host works it out, with
/// the CPU's rounding of positions.
class AxisMap {
 public:
  struct Tap {
    int64_t source;
    double weight;
  };

  explicit AxisMap(int64_t source_size) : source_size_(source_size) {}

  /// Starts the next position of the result.
  void add_row() { ends_.push_back(std::ssize(taps_)); }
  /// Adds a tap to it. A source outside the axis stands for the nearest one inside.
  void add_tap(int64_t source, double weight = 1);

  /// The map of the backward pass.
  AxisMap transposed() const;

  int64_t size() const { return std::ssize(ends_); }
  std::span<const Tap> row(int64_t position) const;
  int64_t widest_row() const;
  bool is_identity() const;

 private:
  int64_t source_size_;
  std::vector<int64_t> ends_;
  std::vector<Tap> taps_;
};

/// Applies a map to each of the last axes, of which there are three at most. Weights
/// meet uint8 in fixed point, one axis after another, as on the CPU.
void apply_maps(std::span<const AxisMap> maps, const at::Tensor& source, const at::Tensor& result);

}  // namespace torch_vk::ops
