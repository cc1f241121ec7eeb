#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "gpu/address.h"

namespace torch_vk {

/// Takes a thread's work in place of the device, to replay it later.
class Recorder {
 public:
  using Addresses = std::span<const gpu::Address>;
  /// It is given the places to which its addresses have moved.
  using Step = std::function<void(Addresses)>;

  virtual ~Recorder() = default;
  /// A step must reach memory only through its addresses.
  virtual void record(Addresses addresses, Step step) = 0;
};

/// The calling thread's, or null.
Recorder*& current_recorder() noexcept;

template <typename Step>
void run_or_record(Recorder::Addresses addresses, const Step& step) {
  if (Recorder* recorder = current_recorder()) [[unlikely]] {
    recorder->record(addresses, step);
  } else {
    step(addresses);
  }
}

/// Throws if the thread is recording. `what` is something that no replay could repeat.
void refuse_in_capture(std::string_view what);

/// Within it, the thread's work runs at once.
class CapturePause {
 public:
  CapturePause();
  ~CapturePause();
  CapturePause(const CapturePause&) = delete;
  CapturePause& operator=(const CapturePause&) = delete;

 private:
  Recorder* paused_;
};

}  // namespace torch_vk
