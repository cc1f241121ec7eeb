// The start of every kernel.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require

// Without SignedZeroInfNanPreserve a driver may optimise NaN and infinity away.
#if FLOAT32_PRESERVES_NAN && FLOAT64_PRESERVES_NAN && USES_FLOAT64
spirv_execution_mode(capabilities = [4466], 4461, 32, 64);
#elif FLOAT32_PRESERVES_NAN
spirv_execution_mode(capabilities = [4466], 4461, 32);
#endif

layout(local_size_x = WORKGROUP_SIZE) in;

#if SOFT_FLOAT64
#include "glsl/soft_float64.glsl"
#endif
#include "glsl/index.glsl"
#include "glsl/dtypes.glsl"
#include "glsl/complex.glsl"
