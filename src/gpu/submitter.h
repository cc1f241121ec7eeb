#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "gpu/batch.h"
#include "gpu/timeline.h"

namespace torch_vk::gpu {

/// Passes batches to the driver, in order; batch N signals position N. The driver takes about as
/// long over a launch as all else does, so a thread of its own calls it while the program goes on.
/// Only one thread at a time may call these methods.
class Submitter {
 public:
  static constexpr size_t kMaxBatchesInFlight = Timeline::kMaxInFlight;

  Submitter(const Context& context, Timeline& timeline);
  ~Submitter();
  Submitter(const Submitter&) = delete;
  Submitter& operator=(const Submitter&) = delete;

  /// The position of the last batch that was closed.
  Position closed() const { return closed_; }
  Position sent() const { return sent_; }
  /// The next batch, empty. It waits if too many are in flight.
  Batch& open();
  /// Ends that batch, which is sent by send() or after send_later().
  void close() { ++closed_; }
  /// Sends all closed batches from this thread.
  void send();
  void send_later();
  /// Follows send().
  void wait_until_idle();

 private:
  void serve();

  const Context& context_;
  Timeline& timeline_;
  std::array<Batch, kMaxBatchesInFlight> batches_;
  std::atomic<Position> closed_ = 0;

  std::mutex sending_;  // guards changes to these three
  vk::Queue queue_;
  std::vector<vk::CommandBuffer> buffers_;
  std::atomic<Position> sent_ = 0;

  std::atomic<bool> stopping_ = false;
  std::mutex waking_;  // guards changes to requests_
  std::atomic<uint64_t> requests_ = 0;
  std::condition_variable wake_;
  std::thread thread_;
};

}  // namespace torch_vk::gpu
