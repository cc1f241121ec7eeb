"""Holds calls from PyTorch's test databases against the CPU. They may hold any kind of argument."""

from functools import partial

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map

from closeness import assert_close, jitter, rounding_noise
from parity import scattered

# PyTorch's samples are less well conditioned than those that our other tests choose.
TOLERANCE = {torch.float16: 1e-2, torch.bfloat16: 5e-2, torch.float32: 1e-4, torch.float64: 1e-9}


def cases(infos, name_of, dtypes_of):
    """Each entry in each of its dtypes. All but float32 are slow, and 8-bit floats use the CPU."""
    return [
        pytest.param(
            info,
            dtype,
            id=f"{name_of(info)}-{str(dtype).removeprefix('torch.')}",
            marks=[pytest.mark.slow] * (dtype is not torch.float32)
            + [pytest.mark.fallback] * ("float8" in str(dtype)),
        )
        for info in infos
        for dtype in sorted(dtypes_of(info), key=str)
    ]


def spread(samples, count):
    """The last sample, and others at even distances."""
    samples = list(samples)
    return samples[:: -max(1, len(samples) // count)][:count]


def map_leaves(function, tree):
    return tree_map(function, tree, is_leaf=lambda value: isinstance(value, torch.Size))


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if torch.is_tensor(leaf)]


def map_tensors(function, tree):
    return map_leaves(lambda leaf: function(leaf) if torch.is_tensor(leaf) else leaf, tree)


def with_gaps(tree):
    return map_tensors(lambda t: scattered(t.detach()).requires_grad_(t.requires_grad), tree)


def copied_to(device, tree):
    """Keeps strides, offsets, the lazy bits and which tensors share memory."""
    copies = {}

    def move(leaf):
        if not torch.is_tensor(leaf):
            return device if isinstance(leaf, str | torch.device) and str(leaf) == "cpu" else leaf
        storage = leaf.untyped_storage()
        key = (storage.data_ptr(), leaf.dtype)
        if key not in copies:
            copies[key] = torch.empty(0, dtype=leaf.dtype).set_(storage).to(device, copy=True)
        copy = copies[key].as_strided(leaf.shape, leaf.stride(), leaf.storage_offset())
        copy = copy.conj() if leaf.is_conj() else copy
        return copy.detach().requires_grad_(leaf.requires_grad)

    return map_leaves(move, tree)


def on_host(tree):
    return map_tensors(lambda tensor: tensor.detach().cpu().resolve_conj(), tree)


def derivatives(results, inputs, create_graph=False):
    """The gradients of a weighted sum of the results, with the same weights on every device."""
    results = [tensor for tensor in tensors_in(results) if tensor.requires_grad]
    inputs = [tensor for tensor in tensors_in(inputs) if tensor.requires_grad]
    if not results or not inputs:
        return []
    source = torch.Generator().manual_seed(2)
    weights = [torch.rand(t.shape, generator=source).to(t.device, t.dtype) for t in results]
    return torch.autograd.grad(
        results, inputs, with_gaps(weights), create_graph=create_graph, materialize_grads=True
    )


def jittered(tree, seed):
    """A copy on the host whose floats are rounded otherwise."""
    tree = copied_to("cpu", tree)
    for tensor in {t.untyped_storage().data_ptr(): t for t in tensors_in(tree)}.values():
        jitter(tensor, seed)
    return tree


def assert_same(actual, expected, dtype, compare_values=True, rerun=None):
    """Within the tolerance of `dtype` or of the result's, relative to the result's typical size.

    For results that may cancel, `rerun(seed)` computes `expected` from jittered inputs.
    """
    pairs = zip(tree_leaves(actual), tree_leaves(expected), strict=True)
    for number, (got, want) in enumerate(pairs):
        if not torch.is_tensor(want):
            assert got == pytest.approx(want, rel=1e-6, abs=0) or not compare_values
            continue
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if compare_values:
            limit = TOLERANCE.get(want.dtype.to_real(), 0)
            limit = limit and max(limit, TOLERANCE.get(dtype.to_real(), 0))
            assert_close(got, want, limit, rerun and partial(rounding_noise, rerun, number, want))
