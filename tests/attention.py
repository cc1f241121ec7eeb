"""What the tests of fused attention share."""

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from parity import sample

# Relative to the norm of the float64 result.
ERROR = {torch.float32: 2e-6, torch.float16: 1e-3, torch.bfloat16: 8e-3}


def attend(query, *arguments, **options):
    """Runs the fused kernels on "vk", or raises."""
    if query.device.type == "cpu":
        return F.scaled_dot_product_attention(query, *arguments, enable_gqa=True, **options)
    with sdpa_kernel(SDPBackend.OVERRIDEABLE):
        return F.scaled_dot_product_attention(query, *arguments, enable_gqa=True, **options)


def operands(queries, keys, features=32, value_features=None, dtype=torch.float32, heads=(2, 2)):
    shapes = [
        (heads[0], queries, features),
        (heads[1], keys, features),
        (heads[1], keys, value_features or features),
    ]
    return [sample(2, *shape, dtype=dtype) for shape in shapes]


def with_gradients(function, inputs, upstream, mask=None):
    inputs = [t.detach().requires_grad_() for t in inputs]
    result = function(*inputs, mask)
    return result, *torch.autograd.grad(result, inputs, upstream)


def assert_accurate(inputs, mask=None, function=attend, reference=attend):
    query, _, value = inputs
    upstream = sample(*query.shape[:3], value.shape[3], dtype=query.dtype)

    def run(function, move):
        moved_mask = None if mask is None else move(mask)
        return with_gradients(function, map(move, inputs), move(upstream), moved_mask)

    expected = run(reference, lambda t: t.double() if t.is_floating_point() else t)
    for got, want in zip(run(function, lambda t: t.to("vk")), expected, strict=True):
        assert got.dtype == query.dtype
        assert (got.cpu() - want).norm() <= ERROR[query.dtype] * max(want.norm(), 10)


def seeded_dropout(*arguments):
    torch.manual_seed(3)
    return attend(*arguments, dropout_p=0.25)


def dropout_factors(queries, keys, heads=(2, 2)):
    """With equal weights, an identity for the values shows what was dropped."""
    query, key, _ = (t.to("vk") * 0 for t in operands(queries, keys, heads=heads))
    identity = torch.eye(keys, device="vk").expand(2, heads[1], keys, keys)
    return seeded_dropout(query, key, identity).cpu().double() * keys
