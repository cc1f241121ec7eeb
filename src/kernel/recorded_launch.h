#pragma once

#include "kernel/kernel.h"
#include "kernel/recorder.h"

namespace torch_vk {

/// The value that stands for Arguments::addresses[number]. It is no size, and as a double a
/// signalling NaN.
constexpr int64_t address_placeholder(size_t number) {
  return 0x7ff5'9e37'0000'0000 + static_cast<int64_t>(number);
}

/// A replay passes the kernel its own addresses and random numbers.
void record_launch(Recorder& recorder, const Kernel& kernel, const Arguments& arguments,
                   int64_t workgroups, Cost cost);

}  // namespace torch_vk
