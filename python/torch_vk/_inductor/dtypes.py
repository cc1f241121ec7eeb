"""The GLSL type in which each dtype is computed, and how values get there."""

import math
import struct

import torch

# The type of a variable, and the suffix in src/glsl/dtypes.glsl.
GLSL_TYPES = {
    torch.bool: ("bool", "bool"),
    torch.uint8: ("int", "u8"),
    torch.int8: ("int", "i8"),
    torch.int16: ("int", "i16"),
    torch.int32: ("int", "i32"),
    torch.int64: ("int64_t", "i64"),
    torch.float16: ("float", "f16"),
    torch.bfloat16: ("float", "bf16"),
    torch.float32: ("float", "f32"),
    torch.float64: ("double", "f64"),
}
_VECTORS = {
    "bool": "ivec4",
    "int": "ivec4",
    "int64_t": "i64vec4",
    "float": "vec4",
    "double": "dvec4",
}


def type_of(dtype: torch.dtype) -> str:
    return GLSL_TYPES[dtype][0]


def vector_of(dtype: torch.dtype) -> str:
    """What four of them are loaded as."""
    return _VECTORS[type_of(dtype)]


def narrowed(code: str, dtype: torch.dtype) -> str:
    """Any number as the nearest value that a tensor of the dtype holds."""
    return f"bool({code})" if dtype == torch.bool else f"narrow_{GLSL_TYPES[dtype][1]}({code})"


def literal(value: float, dtype: torch.dtype) -> str:
    kind = type_of(dtype)
    if kind == "bool":
        return "true" if value else "false"
    if kind == "int":
        return (
            narrowed(f"0x{int(value) % 2**32:x}u", dtype)
            if value < 0 or value > 127
            else str(int(value))
        )
    if kind == "int64_t":
        return f"{int(value)}l" if 0 <= value < 2**63 else f"int64_t(0x{int(value) % 2**64:x}ul)"
    # GLSL has no words for infinity and NaN, and its compiler flushes subnormal literals.
    if kind == "double":
        is_plain = value == 0 or 1e-300 < abs(value) < math.inf
        bits = struct.unpack("<Q", struct.pack("<d", value))[0]
        return f"({float(value)!r}lf)" if is_plain else f"uint64BitsToDouble(0x{bits:x}ul)"
    if value == 0 or 1e-37 < abs(value) < 1e38:
        return f"({float(value)!r})"
    overflows = abs(value) >= 2.0**128 - 2.0**103
    bits = struct.unpack("<I", struct.pack("<f", value * math.inf if overflows else value))[0]
    return f"uintBitsToFloat(0x{bits:x}u)"
