#pragma once

#include <c10/core/ScalarType.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "engines/autotune/candidates.h"

namespace torch_vk {

/// Problems are of one class if they differ only in their sizes, and those round to the same powers
/// of two. The two 16-bit floats count as one.
struct Problem {
  ProblemKind kind;
  at::ScalarType dtype;
  int64_t variant;  ///< tells apart the layouts or passes whose timings do not carry over
  std::array<int64_t, 4> sizes;
};

/// A variant that has a bit for each flag.
constexpr int64_t variant_of(std::initializer_list<bool> flags) {
  int64_t variant = 0;
  for (const bool flag : flags) {
    variant = 2 * variant + static_cast<int64_t>(flag);
  }
  return variant;
}

/// The fastest candidate for each class of problems that has been measured on a device.
class Choices {
 public:
  /// A line for each class. Those that name no candidate of ours are skipped.
  void read(const std::string& text);
  std::string text() const;

  bool empty() const { return empty_; }
  bool was_measured(const Problem& problem) const;
  void remember(const Problem& problem, const Candidate& candidate);
  /// That of the problem's class, or else of a class with similar sizes, or else none.
  const Candidate* nearest(const Problem& problem);

 private:
  struct Class {
    Class() = default;
    explicit Class(const Problem& problem);
    auto operator<=>(const Class&) const = default;

    std::array<int64_t, 3> sort{};  ///< kind, element size and variant
    std::array<int64_t, 4> exponents{};
  };

  mutable std::mutex mutex_;
  std::atomic<bool> empty_ = true;
  std::map<Class, const Candidate*> measured_;
  std::map<Class, const Candidate*> inferred_;
};

/// The current device's, which start as `python -m torch_vk tune` has stored them.
Choices& current_choices();

}  // namespace torch_vk
