"""The sparse samples of PyTorch's OpInfo database against the CPU."""

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_map_only

from calls import assert_same, map_leaves, spread, tensors_in
from parity import REFUSALS

pytestmark = pytest.mark.filterwarnings("ignore")

LAYOUTS = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc]
UNDETERMINED = ("empty", "randn_like")


def sparse_samples(op, layout, **options):
    if op.name.startswith("sparse.") or op.name == "to_sparse":  # They choose their own layouts.
        is_first = layout is torch.sparse_coo
        return op.sample_inputs("cpu", torch.float32, **options) if is_first else []
    return op.sample_inputs_sparse(layout, "cpu", torch.float32, **options)


def has_samples(op, layout):
    if op.name.startswith("sparse.") or op.name == "to_sparse":
        return layout is torch.sparse_coo
    has_own = getattr(op, f"sample_inputs_{str(layout).removeprefix('torch.')}_func")
    return op.supports_sparse_layout(layout) and (has_own or op.is_factory_function is False)


def moved(device, tree):
    def move(leaf):
        if not torch.is_tensor(leaf):
            return device if isinstance(leaf, str | torch.device) and str(leaf) == "cpu" else leaf
        return leaf.detach().to(device, copy=True).requires_grad_(leaf.requires_grad)

    return map_leaves(move, tree)


def outcome(op, call, device, grad):
    arguments, keywords = moved(device, call)
    results = tensors_in(op(*arguments, **keywords))
    layouts = [result.layout for result in results]
    results = [result.to_dense() for result in results]
    inputs = [tensor for tensor in tensors_in(arguments) if tensor.requires_grad]
    if grad and inputs and results[0].requires_grad:
        weights = torch.rand(results[0].shape, generator=torch.Generator().manual_seed(0))
        results += [x.to_dense() for x in torch.autograd.grad(results[0], inputs, weights.to(device))]
    return layouts, tree_map_only(torch.Tensor, lambda x: x.detach().cpu(), results)


def compare(op, layout, count, grad):
    """How many of the samples the CPU accepts, and how many of those need it here too."""
    accepted = on_cpu = 0
    for sample in spread(sparse_samples(op, layout, requires_grad=grad), count):
        call = [sample.input, *sample.args], sample.kwargs
        try:
            layouts, expected = outcome(op, call, "cpu", grad)
        except (*REFUSALS, AssertionError, TypeError):
            continue
        before = torch.vk.fallbacks()
        actual = outcome(op, call, "vk", grad)
        assert actual[0] == layouts
        assert_same(actual[1], expected, torch.float32, not op.name.startswith(UNDETERMINED))
        accepted, on_cpu = accepted + 1, on_cpu + (torch.vk.fallbacks() != before)
    return accepted, on_cpu
