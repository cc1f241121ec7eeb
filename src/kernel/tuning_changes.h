#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "kernel/tuning.h"

namespace torch_vk {

/// New values for some entries of the table.
class TuningChanges {
 public:
  TuningChanges() = default;
  /// From "name=value name=value".
  explicit TuningChanges(std::string_view text);

  /// Throws for an unknown name, or a value outside its range.
  void add(std::string_view name, int64_t value);
  Tuning applied_to(Tuning table) const;

 private:
  std::vector<std::pair<int64_t Tuning::*, int64_t>> values_;
};

/// While it lives, tuning() gives this thread a changed table.
class TuningScope {
 public:
  explicit TuningScope(const TuningChanges& changes);
  ~TuningScope();
  TuningScope(const TuningScope&) = delete;
  TuningScope& operator=(const TuningScope&) = delete;

 private:
  Tuning table_;
  const Tuning* outer_;
};

}  // namespace torch_vk
