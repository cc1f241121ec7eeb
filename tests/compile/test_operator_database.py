"""PyTorch's OpInfo database, compiled, against eager mode on the device."""

import random

import pytest
import torch

from calls import assert_same, copied_to, derivatives, jittered, on_host
from operator_calls import OPERATORS, apply, calls_of, is_determined
from parity import REFUSALS

pytestmark = [pytest.mark.documented_fallback, pytest.mark.filterwarnings("ignore")]

FLOAT32 = [op for op in OPERATORS if torch.float32 in op.supported_dtypes("cpu")]
SAMPLE = set(random.Random(0).sample([op.full_name for op in FLOAT32], 12))


def both_passes(function, call):
    results = function(*call)
    return on_host([results, derivatives(results, call)])


@pytest.mark.parametrize(
    "op",
    [
        pytest.param(op, id=op.full_name, marks=[pytest.mark.slow] * (op.full_name not in SAMPLE))
        for op in FLOAT32
    ],
)
def test_compiled_operator(op):
    def function(arguments, keywords):
        return apply(op, arguments, keywords)

    def eager(call, device="vk"):
        return both_passes(function, copied_to(device, call))

    differentiable = op.supports_autograd and torch.float32 in op.supported_backward_dtypes("cpu")
    for call in calls_of(op, torch.float32, 1, requires_grad=differentiable):
        try:
            expected = eager(call)
        except REFUSALS:
            continue
        torch.compiler.reset()
        actual = both_passes(torch.compile(function), copied_to("vk", call))
        rerun = lambda seed, call=call: eager(jittered(call, seed))  # noqa: E731
        assert_same(actual, expected, torch.float32, is_determined(op, *call), rerun)
