#pragma once

#include "gpu/spirv.h"

namespace torch_vk::gpu {

/// Replaces instructions on doubles by calls of the functions of glsl/soft_float64.glsl, which the
/// module must hold under their names. With SoftFloat64::All, no double is left.
/// Throws an Error for an instruction that has no such function.
void soften_doubles(Module& module, SoftFloat64 extent);

}  // namespace torch_vk::gpu
