#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "gpu/dispatch.h"
#include "gpu/range_map.h"

namespace torch_vk::gpu {

/// Where one launch reports a failed check: the layout that glsl/fault.glsl writes.
struct Report {
  uint64_t failed : 1;
  uint64_t limit : 63;
  int64_t value;
};

/// Knows which bytes were computed from a failed launch, and which faults nobody has been told of.
///
/// Whether a check failed is known only once it has run, so the commands after it are logged until
/// then. Nearly always that log is just dropped. After a failure it is replayed, and the fault
/// passes from what each command read to what it wrote. Thread-safe.
class FaultTracker {
 public:
  /// `reports` is zeroed, and has more entries than checks are ever unresolved.
  explicit FaultTracker(std::span<Report> reports) : reports_(reports) {}

  /// False while every check is resolved and no bytes have failed. Commands then cost nothing.
  bool is_watching() const { return watching_.load(std::memory_order_relaxed); }
  bool has_failed_bytes() const;
  size_t logged_commands() const { return logged_commands_.load(std::memory_order_relaxed); }

  /// Takes note of the next command.
  void follow(std::span<const Access> accesses);
  /// The same for one with a check, which has run at `position`. Gives the index of its Report.
  size_t follow(std::span<const Access> accesses, const Check& check, Position position);
  /// Takes note that the bytes were freed, or overwritten by the host.
  void forget(uint64_t begin, uint64_t end);

  /// The position of the last of these checks.
  Position last_check(Checks which) const;
  /// Reads the reports of the checks up to a position that the device has reached.
  void resolve(Position reached);

  /// The fault that the bytes were computed from, as far as is resolved. `reader` must raise it.
  /// An empty token stands for the fault's owner.
  std::optional<Fault> tell_reader(uint64_t begin, uint64_t end, const ThreadToken& reader);
  /// The oldest fault up to `position` that the thread owns and has not been told. It must raise
  /// it.
  std::optional<Fault> tell_owner(const ThreadToken& thread, Position position);
  /// The faults that no thread has been told.
  std::vector<Fault> untold() const;

 private:
  struct Record;
  using Cause = std::shared_ptr<Record>;

  struct Record {
    Fault fault;
    ThreadToken owner;
    Position position;
    uint64_t number;  ///< of its check
    bool told = false;
    /// Its place in owed_, until its owner is told.
    std::optional<std::list<Cause>::iterator> owed;
  };

  struct Command {
    size_t accesses;
    std::optional<Check> check;
    Position position = 0;
    uint64_t number = 0;
  };

  Cause take_report(const Command& command, std::span<const Access> accesses);
  Cause record(const Fault& fault, const Check& check, const Command& command);
  void spread(std::span<const Access> accesses, Cause own);
  Cause cause_of(uint64_t begin, uint64_t end);
  Cause merge(Cause first, Cause second);
  void mark_told(Record& record, bool to_owner);
  void update_watching();

  std::atomic<bool> watching_ = false;
  std::atomic<size_t> logged_commands_ = 0;

  mutable std::mutex mutex_;  // guards all below
  std::span<Report> reports_;
  uint64_t checks_ = 0;
  Position last_check_ = 0;
  Position last_new_values_ = 0;
  Position last_compiling_ = 0;
  /// From the first unresolved check on.
  std::vector<Command> log_;
  std::vector<Access> logged_accesses_;
  RangeMap<Cause> failed_;
  std::list<Cause> owed_;
};

}  // namespace torch_vk::gpu
