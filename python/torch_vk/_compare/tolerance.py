"""Tells a wrong result from one that is only rounded otherwise."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_vk._compare.copies import on_cpu, tensors_in

# What one operator's rounding may amount to, relative to its inputs.
ROUNDING = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 8e-3}
MARGIN = 8


def _rounding(tensors: Sequence[Tensor]) -> float:
    return max(ROUNDING.get(tensor.dtype.to_real(), 0) for tensor in tensors)


def _wide(tensor: Tensor) -> Tensor:
    return tensor.detach().cpu().to(torch.complex128 if tensor.is_complex() else torch.float64)


def _typical_size(tensor: Tensor) -> float:
    return tensor[tensor.isfinite()].abs().mean().nan_to_num().item()


def _jittered(call: Any) -> Any:
    call, source = on_cpu(call), torch.Generator().manual_seed(0)
    for tensor in tensors_in(call):
        if rounding := _rounding([tensor]):
            values = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
            values += values * rounding * torch.randn(values.shape, generator=source)
    return call


def _compare(got: Tensor, want: Tensor, rounding: float, noise: float) -> str | None:
    got, want = got.detach().cpu(), want.detach()
    if _rounding([got]):
        underflow = min(torch.finfo(got.dtype).tiny, torch.finfo(torch.float32).tiny)
        got, want = _wide(got), _wide(want)
        relative = MARGIN * rounding
        absolute = relative * _typical_size(want) + MARGIN * noise + underflow
        wrong = ~torch.isclose(got, want, relative, absolute, equal_nan=True)
    else:
        wrong = got != want
    if not wrong.any():
        return None
    first = tuple(wrong.nonzero()[0].tolist())
    return (
        f"{int(wrong.sum())} of {wrong.numel()} elements differ; at {list(first)}, "
        f"vk has {got[first].item()} and the CPU {want[first].item()}"
    )


def find_difference(
    actual: Sequence[Tensor],
    expected: Sequence[Tensor],
    call: Any,
    compute: Callable[[Any], Sequence[Tensor]],
) -> str | None:
    """``expected`` is ``compute(call)``, and ``call`` is on the CPU."""
    for number, (got, want) in enumerate(zip(actual, expected, strict=True)):
        if got.shape != want.shape:
            return f"result {number} has shape {list(got.shape)}, and {list(want.shape)} on the CPU"
        rounding = _rounding([*actual, *tensors_in(call)])
        if difference := _compare(got, want, rounding, noise=0):
            # Where terms cancel, the result moves a long way when the inputs are merely rounded.
            try:
                noise = _typical_size(_wide(compute(_jittered(call))[number]) - _wide(want))
            except RuntimeError:
                noise = 0
            if difference := _compare(got, want, rounding, noise):
                return f"in result {number}, {difference}"
    return None
