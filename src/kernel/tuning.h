#pragma once

#include <cstdint>

namespace torch_vk {

/// What is fast on one device. Its Capabilities say what is possible.
struct Tuning {
#define NUMBER(name, ...) int64_t name;
#define TILE NUMBER
#include "kernel/tuning_entries.h"
#undef NUMBER
#undef TILE
};

/// The current device's.
const Tuning& tuning();

}  // namespace torch_vk
