#include "kernel/recorder.h"

#include <c10/util/Exception.h>

#include <utility>

#include "kernel/running_operator.h"

namespace torch_vk {

Recorder*& current_recorder() noexcept {
  thread_local Recorder* recorder = nullptr;
  return recorder;
}

void refuse_in_capture(std::string_view what) {
  TORCH_CHECK(current_recorder() == nullptr, running_operator(), ": ", what,
              " cannot be captured in a graph. Move it out of the capture.");
}

CapturePause::CapturePause() : paused_(std::exchange(current_recorder(), nullptr)) {}

CapturePause::~CapturePause() { current_recorder() = paused_; }

}  // namespace torch_vk
