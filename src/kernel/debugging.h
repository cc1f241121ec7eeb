#pragma once

namespace torch_vk {

/// TORCH_VK_DEBUG=1: every launch waits.
bool waits_after_launches();

/// TORCH_VK_DEBUG=1 or guards: every allocation lies between guard bytes.
bool guards_allocations();

}  // namespace torch_vk
