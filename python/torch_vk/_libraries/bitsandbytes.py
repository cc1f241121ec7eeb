"""bitsandbytes' operators for any device expand all of a weight at each product.

Its entry point for backends is not used, since that would activate "vk" in every program.
"""

import functools
import math
from collections.abc import Callable, Sequence
from types import ModuleType

import torch
from torch import Tensor

from torch_vk._library import native

# The scales of a "nested" format are themselves quantized, in blocks of this size.
_SCALES_IN_BLOCK = 256


@functools.cache
def _codes(quant_type: str, device: torch.device) -> Tensor:
    from bitsandbytes.functional import get_4bit_type

    return get_4bit_type(quant_type, device=device)  # type: ignore[no-any-return]


def _bytes(packed: Tensor) -> Tensor:
    """They may be stored as any dtype, and transposed."""
    return packed.flatten().view(torch.uint8)


def _dequantize_blockwise(
    levels: Tensor, absmax: Tensor, code: Tensor, blocksize: int, dtype: torch.dtype
) -> Tensor:
    values: Tensor = native.dequantize_blocks(
        levels, absmax, code, blocksize, levels.numel(), dtype
    )
    return values.view(levels.shape)


def _dequantize_4bit(
    packed: Tensor,
    absmax: Tensor,
    blocksize: int,
    quant_type: str,
    shape: Sequence[int],
    dtype: torch.dtype,
) -> Tensor:
    codes, count = _codes(quant_type, packed.device), math.prod(shape)
    values: Tensor = native.dequantize_blocks(
        _bytes(packed), absmax, codes, blocksize, count, dtype
    )
    return values.view(shape)


def _gemv_4bit(
    x: Tensor,
    packed: Tensor,
    shape: Sequence[int],
    absmax: Tensor,
    codes: Tensor,
    blocksize: int,
    bias: Tensor | None = None,
) -> Tensor:
    columns, depth = shape
    if x.shape[-1] != depth:
        raise RuntimeError(f"{tuple(x.shape)} cannot be multiplied by weights of {tuple(shape)}")
    rows = x.reshape(-1, depth)
    product: Tensor = native.linear_4bit(
        rows, _bytes(packed), absmax, codes, blocksize, columns, bias
    )
    return product.view(*x.shape[:-1], columns)


def _gemm_4bit(
    x: Tensor,
    packed: Tensor,
    shape: Sequence[int],
    absmax: Tensor,
    blocksize: int,
    quant_type: str,
    bias: Tensor | None = None,
    levels: Tensor | None = None,
    code: Tensor | None = None,
    offset: Tensor | None = None,
) -> Tensor:
    if levels is not None:
        count = levels.numel()
        absmax = native.dequantize_blocks(
            levels, absmax, code, _SCALES_IN_BLOCK, count, torch.float32, offset
        )
    return _gemv_4bit(x, packed, shape, absmax, _codes(quant_type, x.device), blocksize, bias)


def _register_kernels(bitsandbytes: ModuleType) -> None:
    bitsandbytes.supported_torch_devices.add("vk")
    kernels: dict[str, Callable[..., object] | None] = {
        "dequantize_blockwise": _dequantize_blockwise,
        "dequantize_4bit": _dequantize_4bit,
        "gemv_4bit": _gemv_4bit,
        "gemm_4bit": _gemm_4bit,
    }
    # Its steps for the CPU are made of PyTorch's operators, and those above.
    for name in ("optimizer_update_32bit", "optimizer_update_8bit_blockwise"):
        kernels[name] = getattr(bitsandbytes.cpu_ops, f"_{name}_cpu", None)
    for name, kernel in kernels.items():
        if kernel and hasattr(torch.ops.bitsandbytes, name):  # Earlier versions have fewer.
            torch.library.register_kernel(f"bitsandbytes::{name}", "vk", kernel)


HOOKS: dict[str, Callable[[ModuleType], None]] = {"bitsandbytes": _register_kernels}
