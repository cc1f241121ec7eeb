#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gpu/address.h"
#include "gpu/block_allocator.h"
#include "gpu/capabilities.h"
#include "gpu/dispatch.h"

namespace torch_vk::gpu {

class Adapter;
class FaultTracker;

/// A reusable slot for the device's clock. It lives as long as its device.
struct Timer;

/// An open GPU. All of it is thread-safe, and all work runs in the order of the calls.
class Device {
 public:
  Device(const Adapter& adapter, int index);
  ~Device();

  const Capabilities& capabilities() const { return capabilities_; }

  /// Throws OutOfMemory.
  Address allocate(uint64_t bytes, MemoryObserver* observer = nullptr);
  void free(Address address, MemoryObserver* observer = nullptr);
  /// For its cache and statistics.
  BlockAllocator& allocator();
  uint64_t free_memory() const;
  /// Caps the allocator at so much of the recommended memory, or not at all with 0. That, and more
  /// than 1, also lets it pass the driver's budget.
  void set_memory_fraction(double fraction);
  /// What a kernel dereferences to reach the address.
  uint64_t kernel_address(Address address) const;
  /// What the host does, if the device maps its tensors. No queued work may touch those bytes.
  std::byte* host_address(Address address) const;

  void* allocate_pinned(uint64_t bytes);
  void free_pinned(void* pointer);
  bool is_pinned(const void* pointer) const;
  BlockAllocator& pinned_allocator();
  /// Waits for the deferred copies that the host's read or write of pinned memory could overtake.
  void await_pinned(Use use);

  /// Returns at once. The kernel may be dispatched while it compiles.
  const Kernel& compile(Program program);
  void dispatch(const Dispatch& work);
  /// The longest that a submission should take, in seconds.
  static double time_limit();
  /// Waits for the work so far, so that the pace of its kernels is known.
  void await_paces();

  /// With `deferred`, a copy of pinned memory returns before the host's side has been touched.
  /// Otherwise, and for all other memory, the host's side is done with on return. Either way it
  /// follows this device's earlier copies.
  void upload(const void* source, Address target, uint64_t bytes, bool deferred = false,
              Label label = kUntraced);
  void download(Address source, void* target, uint64_t bytes, bool deferred = false,
                Label label = kUntraced);
  /// The ranges must not overlap.
  void copy(Address source, Address target, uint64_t bytes, Label label = kUntraced);

  /// Submits the work so far, and returns the position at its end.
  Position flush();
  /// Waits until all work is done, and none of the device's threads is inside the driver.
  void drain();
  /// The position that flush() would return.
  Position end();
  bool reached(Position position);
  /// The position must have been flushed.
  void wait(Position position);
  /// The same for any position up to end(). It submits nothing if that has been reached.
  void flush_and_wait(Position position);
  /// For wait() and the transfers of all devices.
  static void set_wait_hook(WaitHook hook);

  Timer* acquire_timer();
  void release_timer(Timer* timer);
  void stamp(Timer* timer);
  /// Both stamps must have been reached.
  double milliseconds_between(const Timer* start, const Timer* end) const;

  /// Both wait for the device. Labelled work starts a trace too, if there is none.
  void start_trace();
  /// When the labelled work ran. A long transfer has a slice for each piece.
  std::vector<Slice> finish_trace();

  FaultTracker& faults();
  /// Waits until faults() knows the outcome of the checks so far, and for no later work.
  void await_checks(Checks which);
  /// A wait is for a whole batch. This keeps later commands out of the last check's, so that the
  /// device still has work when await_checks() returns.
  void submit_checks();

 private:
  struct Parts;

  const Capabilities& capabilities_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace torch_vk::gpu
