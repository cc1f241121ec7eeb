"""Runs a function on the CPU and on "vk", and compares what comes out."""

from functools import partial

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from closeness import assert_close, jitter, rounding_noise

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
COMPLEX = [torch.complex64, torch.complex128]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
ALL_DTYPES = [*FLOATS, *INTEGERS, torch.bool]
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, 1e-9, 900, -900, torch.inf, -torch.inf, torch.nan]
TOLERANCE = {torch.float32: 2e-5, torch.float64: 1e-12, torch.float16: 4e-3, torch.bfloat16: 3e-2}
TOLERANCE |= {dtype: TOLERANCE[dtype.to_real()] for dtype in COMPLEX}
# What operators raise. Any other exception is a mistake in the test.
REFUSALS = (RuntimeError, IndexError, ValueError)


def sample(*shape, dtype=torch.float32):
    if dtype.is_complex:
        return torch.randn(shape, dtype=torch.complex128).to(dtype)
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=torch.float64).to(dtype)
    if dtype is torch.bool:
        return torch.rand(shape) < 0.5
    return torch.randint(-9 if dtype.is_signed else 0, 10, shape).to(dtype)


def transposed(tensor):
    return tensor.mT.contiguous().mT


def channels_last(tensor):
    return tensor.contiguous(memory_format=torch.channels_last)


def scattered(tensor):
    """The same values with the dimensions reversed in memory, with gaps, after an offset."""
    room = tensor.new_ones(2 * tensor.numel() + 3)
    view = room[3::2].view(tensor.shape[::-1]).permute(tuple(reversed(range(tensor.dim()))))
    return view.copy_(tensor)


def place(tensor, device):
    """A copy on the device with the same strides and offset."""
    whole = tensor.new_empty(0).set_(tensor.untyped_storage()).to(device, copy=True)
    return whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def noise_like(tensor, generator):
    dtype = torch.complex64 if tensor.is_complex() else torch.float32
    return torch.randn(tensor.shape, dtype=dtype, generator=generator).to(tensor.dtype)


def run(function, arguments, device, grad):
    arguments = tree_map_only(torch.Tensor, lambda tensor: place(tensor, device), arguments)
    inputs = [t for t in tree_leaves(arguments) if torch.is_tensor(t) and t.dtype in TOLERANCE]
    for tensor in inputs:
        tensor.requires_grad_(grad)
    results = tree_leaves(function(*arguments))
    if grad:
        outputs = [t for t in results if t.requires_grad]
        source = torch.Generator().manual_seed(1)
        upstream = [noise_like(t, source) for t in outputs]
        upstream = [place(scattered(t), device) for t in upstream]
        results += torch.autograd.grad(outputs, inputs, upstream, materialize_grads=True)
    assert all(t.device.type == device for t in results if torch.is_tensor(t))
    return tree_map_only(torch.Tensor, lambda tensor: tensor.detach().cpu().resolve_conj(), results)


def assert_matches_cpu(function, *arguments, grad=False, exact=False):
    """Compares the results and, with `grad`, the gradients of all floating-point arguments.

    The tolerance is that of the least precise dtype involved, relative to the result's size.
    """
    assert_matches(function, function, "cpu", arguments, grad, exact)


def assert_matches(function, reference, device, arguments, grad=False, exact=False):
    """The same against another function, or another device."""
    expected = run(reference, arguments, device, grad)
    actual = run(function, arguments, "vk", grad)
    tensors = [t for t in tree_leaves((arguments, expected)) if torch.is_tensor(t)]
    tolerance = 0 if exact else max((TOLERANCE.get(t.dtype, 0) for t in tensors), default=0)
    assert expected

    def rerun(seed):
        moved = tree_map_only(torch.Tensor, lambda t: jitter(place(t, "cpu"), seed), arguments)
        return run(reference, moved, device, grad)

    for number, (got, want) in enumerate(zip(actual, expected, strict=True)):
        assert_close(got, want, tolerance, partial(rounding_noise, rerun, number, want))


def assert_raises_like_cpu(function, *arguments):
    """The call raises the CPU's exception class by the first read, and the device lives on."""
    with pytest.raises(REFUSALS) as on_cpu:
        run(function, arguments, "cpu", grad=False)
    with pytest.raises(on_cpu.type) as on_vk:
        run(function, arguments, "vk", grad=False)
    assert on_vk.type is on_cpu.type
    assert (torch.arange(3, device="vk") + 1).tolist() == [1, 2, 3]
    return str(on_vk.value)


def launches(function, *arguments):
    """The names of the kernels that a call launches."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function(*arguments)
    return [event.name for event in profile.events() if event.name.startswith("vk::")]
