"""Operands of mixed dtypes, and numbers that a dtype can barely hold, or not at all."""

import math

import pytest
import torch
import torch.nn.functional as F

from parity import REFUSALS, assert_matches_cpu, assert_raises_like_cpu, run, sample

REDUCED = [torch.float16, torch.bfloat16]

MIXED = {
    "add": torch.add,
    "sub": lambda x, y: torch.sub(x, y, alpha=2),
    "mul": torch.mul,
    "div": torch.div,
    "trunc": lambda x, y: torch.div(x, y, rounding_mode="trunc"),
    "remainder": torch.remainder,
    "lt": torch.lt,
    "maximum": torch.maximum,
    "clamp": lambda x, y: x.clamp(y, y),
    "where": lambda x, y: torch.where(x == y, x, -y),
    "addcmul": lambda x, y: torch.addcmul(x, y, torch.ones_like(y), value=-1),
    "foreach": lambda x, y: torch._foreach_sub([x], [y]),
    "isin": torch.isin,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", REDUCED)
@pytest.mark.parametrize("name", MIXED)
def test_operands_are_rounded_to_the_common_dtype(name, dtype):
    wholes, floats = torch.arange(2049, 2057), torch.arange(2048, 2056).to(dtype)
    for other in (wholes, torch.tensor(2049.0)):
        assert_matches_cpu(MIXED[name], other, floats, exact=True)
        assert_matches_cpu(MIXED[name], floats, other, exact=True)


@pytest.mark.parametrize("dtype", REDUCED)
def test_results_are_rounded_before_they_reach_a_wider_out(dtype):
    def compute(x, y, outs):
        return [torch.add(x, y, out=outs[0]), torch.mul(x, 0.3, out=outs[1])]

    x, y = sample(2, 64, dtype=dtype)
    assert_matches_cpu(compute, x, y, torch.empty(2, 64), exact=True)


def test_reductions_round_their_input_to_dtype():
    def compute(x):
        return [f(x, 0, dtype=torch.float16) for f in (torch.sum, torch.nansum, torch.cumsum)]

    assert_matches_cpu(compute, torch.tensor([2049.0, -2048.0]), exact=True)


def assign(x, index, value):
    x[index] = value
    return x


def ends(x):
    return torch.tensor([0, 3], device=x.device)


def square(x):
    return x.view(2, 2)


WITH_NUMBER = {
    "add": lambda x, s: x + s,
    "rsub": lambda x, s: s - x,
    "mul": lambda x, s: [x * s, torch.mul(s, x)],
    "div": lambda x, s: [x / s, torch.div(s, x)],
    "alpha": lambda x, s: x.add(x, alpha=s),
    "addcmul": lambda x, s: x.addcmul(x, x, value=s),
    "addcdiv": lambda x, s: x.addcdiv(x, x, value=s),
    "lerp": lambda x, s: x.lerp(x.flip(0), s),
    "pow": lambda x, s: x**s,
    "clamp": lambda x, s: x.clamp(s, s),
    "where": lambda x, s: torch.where(x > 1, x, s),
    "masked_fill": lambda x, s: x.masked_fill(x > 1, s),
    "assign_masked": lambda x, s: assign(x, x > 1, s),
    "assign_one": lambda x, s: assign(x, 3, s),
    "assign_slice": lambda x, s: assign(x, slice(2), s),
    "assign_indexed": lambda x, s: assign(x, ends(x), s),
    "assign_tensor": lambda x, s: assign(x, x > 2, torch.tensor(s).to(x.device)),
    "fill": lambda x, s: x.fill_(s),
    "fill_one": lambda x, s: x[:1].fill_(s),
    "fill_from_host": lambda x, s: x.fill_(torch.tensor(s)),
    "index_add": lambda x, s: x.index_add(0, ends(x), x[:2], alpha=s),
    "scatter_add": lambda x, s: x.scatter(0, ends(x), s, reduce="add"),
    "threshold": lambda x, s: F.threshold(x, s, 1),
    "threshold_value": lambda x, s: F.threshold(x, 2, s),
    "leaky_relu": lambda x, s: F.leaky_relu(x - 2, s),
    "elu": lambda x, s: F.elu(x - 2, s),
    "softplus": lambda x, s: F.softplus(x, 1, s),
    "hardshrink": lambda x, s: F.hardshrink(x, s),
    "logit": lambda x, s: (x / 8).logit(s),
    "addmm": lambda x, s: square(x).addmm(square(x), square(x), alpha=s),
    "addmv": lambda x, s: x[:2].addmv(square(x), x[:2], beta=s),
    "linspace": lambda x, s: torch.linspace(0, s, 2, dtype=x.dtype, device=x.device),
    "foreach_add": lambda x, s: torch._foreach_sub([x], s),
    "foreach_alpha": lambda x, s: torch._foreach_add([x], [x], alpha=s),
    "foreach_clamp": lambda x, s: torch._foreach_clamp_min([x], s),
    "foreach_addcmul": lambda x, s: torch._foreach_addcmul([x], [x], [x], s),
}


@pytest.mark.fallback  # the CPU route raises for dtypes that no kernel takes
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("name", WITH_NUMBER)
def test_numbers_are_checked_and_rounded_as_on_the_cpu(name, dtype):
    values = torch.tensor([1, 2, 3, 7], dtype=dtype)
    for number in (-1, 300, 2**40, 2.0001, 7e4, -1e9, 1e39):

        def compute(x, number=number):
            return WITH_NUMBER[name](x, number)

        try:
            run(compute, [values], "cpu", grad=False)
        except REFUSALS:
            assert_raises_like_cpu(compute, values)
        else:
            assert_matches_cpu(compute, values)


def test_a_number_is_rounded_before_it_cancels():
    def compute(x):
        return [x - 2.0001, torch._foreach_sub([x], 2.0001), x.sub(x / 2, alpha=2.0001)]

    assert_matches_cpu(compute, torch.tensor([2.0, 2.0]).half(), exact=True)


@pytest.mark.parametrize("function", [torch.quantile, torch.nanquantile])
@pytest.mark.parametrize("q", [math.nan, -1e-6, 1 + 1e-6, [0.5, 2]])
def test_quantiles_must_lie_between_0_and_1(function, q):
    values, q = sample(5), torch.tensor(q)
    assert "range [0, 1]" in assert_raises_like_cpu(function, values, q)
    assert_raises_like_cpu(lambda x, q: function(x, q, out=x.new_empty(0)), values, q)
    with torch.inference_mode():
        assert_raises_like_cpu(function, values, q)


def test_quantiles_have_gradients():
    assert_matches_cpu(torch.quantile, sample(9), torch.tensor([0.3, 0.7]), grad=True)
