"""PyTorch's OpInfo database against the CPU."""

import pytest
import torch

from calls import (
    assert_same,
    cases,
    copied_to,
    derivatives,
    jittered,
    map_tensors,
    on_host,
    with_gaps,
)
from operator_calls import OPERATORS, UNIQUE_PART, apply, calls_of, is_determined
from parity import REFUSALS

pytestmark = [pytest.mark.documented_fallback, pytest.mark.filterwarnings("ignore")]

# Of the argument parser, and of the operators that are written in Python.
PYTHON_REFUSALS = (TypeError, AssertionError, AttributeError)


def operators(dtypes_of, chosen=OPERATORS):
    every = cases(chosen, lambda op: op.full_name, lambda op: dtypes_of(op) - {torch.complex32})
    return pytest.mark.parametrize(("op", "dtype"), every)


def differentiable_dtypes(op):
    dtypes = op.supported_backward_dtypes("cpu") if op.supports_autograd else set()
    has_complex = "lowrank" not in op.name  # the phases of singular vectors have no gradient
    return {d for d in dtypes if d.is_floating_point or (d.is_complex and has_complex)}


def outcome(function, op, call, device):
    """The results on the host, or the exception with which the operator refuses."""
    try:
        results = on_host(function(op, *copied_to(device, call)))
        torch.vk.synchronize()
    except (*REFUSALS, *PYTHON_REFUSALS) as error:
        return error
    return results


def compare(op, dtype, function, call, layout=lambda call: call):
    """The CPU's answer is that to the call as it is, since it has faults of its own with strides.

    Returns whether the CPU accepted the call.
    """
    expected = outcome(function, op, call, "cpu")
    if isinstance(expected, Exception):
        return False

    def rerun(seed):
        return on_host(function(op, *jittered(call, seed)))

    actual = outcome(function, op, layout(call), "vk")
    if not isinstance(actual, Exception):
        assert_same(actual, expected, dtype, is_determined(op, *call), rerun)
    elif type(outcome(function, op, layout(call), "cpu")) is not type(actual):
        raise actual
    return True


def compare_all(op, dtype, function, calls):
    """Returns the calls that the CPU accepted, and fails if there was nothing to compare."""
    accepted = [call for call in calls if compare(op, dtype, function, call)]
    assert accepted or not calls
    return accepted


def in_place(op, arguments, keywords):
    op.inplace_variant(*arguments, **keywords)
    return arguments[0]


def with_out(op, arguments, keywords):
    results = op(*copied_to("cpu", arguments), **copied_to("cpu", keywords))
    results = tuple(results) if isinstance(results, tuple) else results
    return arguments, keywords | {"out": map_tensors(torch.ones_like, results)}


def into_out(op, arguments, keywords):
    op(*arguments, **keywords)
    return keywords["out"][UNIQUE_PART[op.name]] if op.name in UNIQUE_PART else keywords["out"]


def gradients(op, *call):
    arguments, keywords = call
    if "scaled_dot_product" in op.name:  # a saturated softmax leaves only rounding to compare
        arguments = [arguments[0] / 16, *arguments[1:]]
    return derivatives(apply(op, arguments, keywords), call)


def second_derivatives(op, *call):
    return derivatives(derivatives(apply(op, *call), call, create_graph=True), call)


@operators(lambda op: op.supported_dtypes("cpu"))
def test_results(op, dtype):
    accepted = compare_all(op, dtype, apply, calls_of(op, dtype))
    if "as_strided" in op.name or "resize" in op.name:  # these show the layout itself
        return
    for call in accepted:
        compare(op, dtype, apply, call, with_gaps)
        if op.inplace_variant:
            compare(op, dtype, in_place, call, with_gaps)
        if op.supports_out:
            compare(op, dtype, into_out, with_out(op, *call), with_gaps)


@operators(differentiable_dtypes)
def test_gradients(op, dtype):
    compare_all(op, dtype, gradients, calls_of(op, dtype, requires_grad=True))


@pytest.mark.slow
@operators(
    lambda op: differentiable_dtypes(op) & {torch.float64, torch.complex128},
    [op for op in OPERATORS if op.supports_gradgrad and op.name != "nn.functional.ctc_loss"],
)
def test_second_derivatives(op, dtype):
    compare_all(op, dtype, second_derivatives, calls_of(op, dtype, requires_grad=True))


@pytest.mark.fallback  # the CPU route raises for dtypes that no kernel takes
@pytest.mark.parametrize(
    "op", [op for op in OPERATORS if op.error_inputs_func], ids=lambda op: op.full_name
)
def test_bad_calls(op):
    for bad in op.error_inputs("cpu"):
        call = [bad.sample_input.input, *bad.sample_input.args], bad.sample_input.kwargs
        expected = outcome(apply, op, call, "cpu")
        if isinstance(expected, Exception):
            assert type(outcome(apply, op, call, "vk")) is type(expected), bad.error_regex
