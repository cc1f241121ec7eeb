"""The sparse samples of PyTorch's OpInfo database against the CPU."""

from unittest import SkipTest

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db

from calls import assert_same, map_leaves, on_host, spread, tensors_in
from parity import REFUSALS

pytestmark = pytest.mark.filterwarnings("ignore")

LAYOUTS = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc]
BLOCKS = {torch.sparse_bsr: (1, 1), torch.sparse_bsc: (1, 1)}


def has_samples(op, layout):
    if op.name.startswith("sparse."):  # These choose their own layouts.
        return layout is torch.sparse_coo
    return op.supports_sparse_layout(layout)


def as_sparse(x, layout):
    """With some zeros."""
    x = x.masked_fill(torch.arange(x.numel()).view(x.shape) % 3 == 0, 0)
    x = x if layout is torch.sparse_coo or x.dim() == 2 else x.reshape(1, x.numel())
    return x.to_sparse(layout=layout, blocksize=BLOCKS.get(layout))


def sparse_calls(op, layout, dtype):
    dense = op.sample_inputs("cpu", dtype)
    try:
        own = (
            dense
            if op.name.startswith("sparse.")
            else op.sample_inputs_sparse(layout, "cpu", dtype)
        )
        return [([sample.input, *sample.args], sample.kwargs) for sample in own]
    except (NotImplementedError, SkipTest):  # It has no sparse samples of its own.
        return [
            ([as_sparse(sample.input, layout), *sample.args], sample.kwargs) for sample in dense
        ]


def moved(device, tree, grad):
    def move(leaf):
        if not torch.is_tensor(leaf):
            return device if isinstance(leaf, str | torch.device) and str(leaf) == "cpu" else leaf
        return leaf.to(device, copy=True).requires_grad_(grad and leaf.is_floating_point())

    return map_leaves(move, tree)


def outcome(op, call, device, grad):
    arguments, keywords = moved(device, call, grad)
    results = tensors_in(op(*arguments, **keywords))
    layouts = [result.layout for result in results]
    results = [result.to_dense() for result in results]
    if grad:
        inputs = [tensor for tensor in tensors_in(arguments) if tensor.requires_grad]
        weights = torch.rand(results[0].shape, generator=torch.Generator().manual_seed(0))
        grads = torch.autograd.grad(results[0], inputs, weights.to(device, results[0].dtype))
        results = [x.to_dense() for x in grads]
    return layouts, on_host(results)


def compare(op, layout, dtype, count):
    """Returns how many calls the CPU has accepted."""
    accepted = 0
    for call in spread(sparse_calls(op, layout, dtype), count):
        for grad in (False, True):
            try:
                layouts, expected = outcome(op, call, "cpu", grad)
            except (*REFUSALS, AssertionError, TypeError):
                continue
            actual = outcome(op, call, "vk", grad)
            assert actual[0] == layouts
            assert_same(actual[1], expected, dtype, op.name != "empty_like")
            accepted += 1
    return accepted


@pytest.mark.parametrize(
    "count", [3, pytest.param(10**6, marks=pytest.mark.slow)], ids=["some", "all"]
)
@pytest.mark.parametrize(
    "op",
    [
        op
        for op in op_db
        if op.name != "randn_like" and any(has_samples(op, layout) for layout in LAYOUTS)
    ],
    ids=lambda op: op.full_name,
)
def test_results_and_gradients(op, count):
    layouts = [layout for layout in LAYOUTS if has_samples(op, layout)]
    assert sum(compare(op, layout, torch.float32, count) for layout in layouts) > 0
