"""Tells a wrong result from one that is only rounded otherwise. No limit is absolute."""

import torch
from torch.utils._pytree import tree_leaves

JITTERED_RUNS = 8
NOISE_MARGIN = 4


def is_inexact(value):
    return torch.is_tensor(value) and (value.is_floating_point() or value.is_complex())


def wide(tensor):
    return tensor.detach().to(torch.complex128 if tensor.is_complex() else torch.float64)


def typical_size(tensor):
    """The median of the sizes that are neither zero nor infinite."""
    sizes = wide(tensor).abs()
    sizes = sizes[sizes.isfinite() & (sizes > 0)]
    return sizes.median().item() if sizes.numel() else 0


def underflow(dtype):
    """What a result may lose at the bottom of its range, where drivers flush all but float16."""
    info = torch.finfo(dtype)
    return info.tiny * (info.eps if dtype.to_real() is torch.float16 else 1)


def jitter(tensor, seed):
    """Moves all of a tensor's memory by its last bits, in place.

    The factor hangs on the value alone, so that ties and symmetries survive.
    """
    if is_inexact(tensor):
        memory = tensor.new_empty(0).set_(tensor.untyped_storage())
        memory = memory.view(memory.dtype.to_real())
        turns = memory.double().abs().frexp().mantissa * (7919 * (seed + 1))
        reach = torch.finfo(memory.dtype).eps * (16 if memory.element_size() > 2 else 1)
        memory.copy_(memory.double() * (1 + reach * turns.sin()))
    return tensor


def rounding_noise(rerun, number, want):
    """How far each element of the CPU's own result moves when the inputs are rounded otherwise."""
    moves = [torch.zeros(want.shape)]
    for seed in range(JITTERED_RUNS):
        try:
            moved = tree_leaves(rerun(seed))[number]
        except RuntimeError:  # an input has left its domain
            continue
        if moved.shape == want.shape:
            moves.append((wide(moved) - wide(want)).abs().nan_to_num(0, 0))
    largest = torch.stack(moves).amax(0)
    # A few runs may leave an element where it was by chance.
    return largest.clamp(min=largest.median())


def assert_close(got, want, tolerance, noise=None):
    """Within `tolerance`, relative to each element and to the result's typical size.

    Where terms cancel, that size says nothing, and `noise()` measures the CPU's own rounding.
    """
    if not (tolerance and is_inexact(want)):
        torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)
        return
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    limit = tolerance * typical_size(want) + underflow(want.dtype)
    got, exact = wide(got), wide(want)
    if noise and not torch.isclose(got, exact, tolerance, limit, equal_nan=True).all():
        got = torch.where((got - exact).abs() <= NOISE_MARGIN * noise(), exact, got)
    torch.testing.assert_close(got, exact, rtol=tolerance, atol=limit, equal_nan=True)
