#include "gpu/fault_tracker.h"

#include <algorithm>
#include <array>
#include <utility>

namespace torch_vk::gpu {
namespace {

bool is_same_thread(const ThreadToken& a, const ThreadToken& b) { return a.lock() == b.lock(); }

}  // namespace

bool FaultTracker::has_failed_bytes() const {
  const std::scoped_lock lock(mutex_);
  return !failed_.empty();
}

void FaultTracker::follow(std::span<const Access> accesses) {
  if (!is_watching() || accesses.empty()) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (log_.empty()) {
    spread(accesses, nullptr);
  } else {
    logged_accesses_.insert(logged_accesses_.end(), accesses.begin(), accesses.end());
    log_.push_back({accesses.size()});
  }
  update_watching();
}

size_t FaultTracker::follow(std::span<const Access> accesses, const Check& check,
                            Position position) {
  const std::scoped_lock lock(mutex_);
  logged_accesses_.insert(logged_accesses_.end(), accesses.begin(), accesses.end());
  log_.push_back({accesses.size(), check, position, checks_});
  last_check_ = position;
  if (check.of_values && check.repeats != Check::Repeats::Surely) {
    last_new_values_ = position;
  }
  if (check.compiling != nullptr) {
    last_compiling_ = position;
  }
  update_watching();
  return checks_++ % reports_.size();
}

void FaultTracker::forget(uint64_t begin, uint64_t end) {
  follow(std::array{Access{begin, end, Use::Overwrite}});
}

Position FaultTracker::last_check(Checks which) const {
  const std::scoped_lock lock(mutex_);
  if (which == Checks::All || !failed_.empty() || !owed_.empty()) {
    return last_check_;
  }
  return std::max(last_new_values_, which == Checks::New ? last_compiling_ : 0);
}

void FaultTracker::resolve(Position reached) {
  if (!is_watching()) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  auto command = log_.begin();
  auto next_access = logged_accesses_.begin();
  for (; command != log_.end() && command->position <= reached; ++command) {
    const std::span<const Access> accesses(next_access, command->accesses);
    next_access += std::ssize(accesses);
    spread(accesses, take_report(*command, accesses));
  }
  log_.erase(log_.begin(), command);
  logged_accesses_.erase(logged_accesses_.begin(), next_access);
  update_watching();
}

FaultTracker::Cause FaultTracker::take_report(const Command& command,
                                              std::span<const Access> accesses) {
  if (!command.check) {
    return nullptr;
  }
  const Check& check = *command.check;
  if (check.compiling != nullptr && check.compiling->state == Kernel::State::Failed) {
    // All launches of the kernel share one fault.
    const auto first = std::ranges::find(owed_, check.compiling,
                                         [](const Cause& cause) { return cause->fault.unbuilt; });
    return first != owed_.end()
               ? *first
               : record({.site = check.site, .unbuilt = check.compiling}, check, command);
  }
  Report& slot = reports_[command.number % reports_.size()];
  if (slot.failed == 0) {
    return nullptr;
  }
  const Report report = std::exchange(slot, {});
  // What comes of a failed launch is arbitrary, so a check of it proves nothing.
  for (const Access& access : accesses) {
    if (access.use == Use::Read && cause_of(access.begin, access.end)) {
      return nullptr;
    }
  }
  if (check.repeats != Check::Repeats::No) {
    const auto first = std::find_if(owed_.rbegin(), owed_.rend(), [&](const Cause& earlier) {
      return earlier->fault.unbuilt == nullptr && earlier->fault.value == report.value;
    });
    if (first != owed_.rend()) {
      return *first;
    }
  }
  return record({check.site, report.value, static_cast<int64_t>(report.limit)}, check, command);
}

FaultTracker::Cause FaultTracker::record(const Fault& fault, const Check& check,
                                         const Command& command) {
  Cause cause =
      std::make_shared<Record>(Record{fault, check.owner, command.position, command.number});
  cause->owed = owed_.insert(owed_.end(), cause);
  return cause;
}

void FaultTracker::spread(std::span<const Access> accesses, Cause own) {
  if (!own && failed_.empty()) {
    return;
  }
  std::vector<Cause> by_task{std::move(own)};
  for (const Access& access : accesses) {
    by_task.resize(std::max<size_t>(by_task.size(), access.task + 1));
    if (access.use != Use::Overwrite) {
      by_task[access.task] = merge(by_task[access.task], cause_of(access.begin, access.end));
    }
  }
  for (const Access& access : accesses) {
    if (!access.writes()) {
      continue;
    }
    Cause cause = merge(by_task[0], by_task[access.task]);
    for (size_t task = 1; access.task == 0 && task < by_task.size(); ++task) {
      cause = merge(cause, by_task[task]);
    }
    if (cause) {
      failed_.assign(access.begin, access.end, cause);
    } else {
      failed_.erase(access.begin, access.end);
    }
  }
}

FaultTracker::Cause FaultTracker::cause_of(uint64_t begin, uint64_t end) {
  Cause cause;
  failed_.for_each(begin, end, [&](const Cause& part) { cause = merge(cause, part); });
  return cause;
}

/// The one that a result of both raises: the older, unless only the newer is news.
FaultTracker::Cause FaultTracker::merge(Cause first, Cause second) {
  if (!first || !second || first == second) {
    return first ? first : second;
  }
  if (first->number > second->number) {
    std::swap(first, second);
  }
  if (first->told && !second->told) {
    return second;
  }
  // On the CPU the thread would not have come as far as the second.
  if (!second->told && is_same_thread(first->owner, second->owner)) {
    const bool is_other = first->fault.value != second->fault.value;
    first->fault.others += second->fault.others + static_cast<int64_t>(is_other);
    mark_told(*second, /*to_owner=*/true);
  }
  return first;
}

void FaultTracker::mark_told(Record& record, bool to_owner) {
  record.told = true;
  if (record.owed && (to_owner || record.owner.expired())) {
    const auto place = *record.owed;
    record.owed.reset();
    owed_.erase(place);
  }
}

void FaultTracker::update_watching() {
  watching_.store(!log_.empty() || !failed_.empty(), std::memory_order_relaxed);
  logged_commands_.store(log_.size(), std::memory_order_relaxed);
}

std::optional<Fault> FaultTracker::tell_reader(uint64_t begin, uint64_t end,
                                               const ThreadToken& reader) {
  const std::scoped_lock lock(mutex_);
  const Cause cause = cause_of(begin, end);
  if (!cause) {
    return std::nullopt;
  }
  mark_told(*cause, reader.expired() || is_same_thread(reader, cause->owner));
  return cause->fault;
}

std::optional<Fault> FaultTracker::tell_owner(const ThreadToken& thread, Position position) {
  const std::scoped_lock lock(mutex_);
  for (auto next = owed_.begin(); next != owed_.end() && (*next)->position <= position;) {
    const Cause cause = *next++;
    const bool is_orphan = cause->owner.expired();
    if (is_orphan || is_same_thread(thread, cause->owner)) {
      const bool is_news = !is_orphan || !cause->told;
      mark_told(*cause, /*to_owner=*/true);
      if (is_news) {
        return cause->fault;
      }
    }
  }
  return std::nullopt;
}

std::vector<Fault> FaultTracker::untold() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Fault> faults;
  for (const Cause& cause : owed_) {
    if (!cause->told) {
      faults.push_back(cause->fault);
    }
  }
  return faults;
}

}  // namespace torch_vk::gpu
