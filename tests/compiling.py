"""Holds a compiled function against eager mode on the device."""

import torch

from parity import assert_matches, launches


def assert_compiles(function, *arguments, grad=False, exact=False, **options):
    """Compares the results and, with `grad`, the gradients. Returns the compiled function."""
    torch.compiler.reset()
    compiled = torch.compile(function, **{"fullgraph": True} | options)
    assert_matches(compiled, function, "vk", arguments, grad, exact)
    return compiled


def generated(function, *arguments):
    """For each launch, whether its kernel is a generated one."""
    return [name.startswith("vk::fused") for name in launches(function, *arguments)]
