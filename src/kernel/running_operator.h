#pragma once

namespace torch_vk {

/// The name of the outermost operator that this thread is in, or null.
const char*& outermost_operator() noexcept;

/// The same for messages.
inline const char* running_operator() {
  return outermost_operator() != nullptr ? outermost_operator() : "vk";
}

}  // namespace torch_vk
