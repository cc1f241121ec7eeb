#pragma once

#include <initializer_list>
#include <optional>

#include "kernel/launch.h"

namespace torch_vk {

/// Launch::run_over() for a kernel that includes channels.glsl: a thread takes several channels if
/// it can, since they share the work of finding positions. `others` have the channels of `like`.
void run_over_channels(Launch& launch, const View& like, std::initializer_list<View> others,
                       std::optional<Work> work = {});

}  // namespace torch_vk
