"""Holds a compiled function against eager mode on the device."""

import torch

from parity import TOLERANCE, launches, run
from closeness import assert_close


def assert_compiles(function, *arguments, grad=False, exact=False, **options):
    """Compares the results and, with `grad`, the gradients. Returns the compiled function."""
    torch.compiler.reset()
    compiled = torch.compile(function, **{"fullgraph": True} | options)
    assert_same_as(compiled, function, *arguments, grad=grad, exact=exact)
    return compiled


def assert_same_as(compiled, function, *arguments, grad=False, exact=False):
    actual, expected = (run(f, arguments, "vk", grad) for f in (compiled, function))
    assert expected
    for got, want in zip(actual, expected, strict=True):
        assert_close(got, want, 0 if exact else TOLERANCE.get(want.dtype, 0))


def generated(function, *arguments):
    """For each launch, whether its kernel is a generated one."""
    return [name.startswith("vk::fused") for name in launches(function, *arguments)]
