#pragma once

#include "engines/elementwise/function.h"

namespace torch_vk::ops {

constexpr Function norm_formula(Literal name) { return {name, "ops/norm/formulas.glsl"}; }

}  // namespace torch_vk::ops
