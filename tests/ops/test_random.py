import math

import pytest
import torch
import torch.nn.functional as F
from scipy import stats

from parity import FLOATS, assert_raises_like_cpu

COUNT = 100_000


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("method", "arguments", "law"),
    [
        ("uniform_", (-1, 3), stats.uniform(-1, 4)),
        ("normal_", (2, 0.5), stats.norm(2, 0.5)),
        ("exponential_", (2,), stats.expon(scale=0.5)),
        ("cauchy_", (1, 2), stats.cauchy(1, 2)),
        ("log_normal_", (1, 0.5), stats.lognorm(0.5, scale=math.e)),
    ],
)
def test_continuous_distributions(method, arguments, law, dtype):
    draws = getattr(torch.empty(COUNT, dtype=dtype, device="vk"), method)(*arguments)
    assert stats.kstest(draws.cpu(), law.cdf).pvalue > 1e-3


def repeated(value, dtype=torch.float32):
    return torch.full((COUNT,), value, dtype=dtype, device="vk")


def assert_follows(draws, law):
    """For a law over the integers: each draw is spread over its own step of the distribution."""
    draws = draws.cpu().double().numpy()
    spread = law.cdf(draws - 1) + law.pmf(draws) * torch.rand(len(draws)).numpy()
    assert stats.kstest(spread, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [0.2, 1, 3.5, 1e6])
def test_gamma(shape, dtype):
    draws = torch._standard_gamma(repeated(shape, dtype))
    assert stats.kstest(draws.cpu(), stats.gamma(shape).cdf).pvalue > 1e-4


def test_dirichlet():
    draws = torch._sample_dirichlet(torch.tensor([0.5, 2, 4], device="vk").expand(COUNT, 3))
    assert stats.kstest(draws[:, 0].cpu(), stats.beta(0.5, 6).cdf).pvalue > 1e-4
    sparse = torch._sample_dirichlet(torch.full((1000, 3), 1e-3, device="vk")).cpu()
    assert sparse.min() > 0 and sparse.max() < 1 and sparse.amax(1).median() > 0.99


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("rate", [0.01, 3, 17, 1e5])
def test_poisson(rate, dtype):
    assert_follows(torch.poisson(repeated(rate, dtype)), stats.poisson(rate))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("trials", "p"), [(1, 0.5), (10, 0.9), (100, 0.4), (1e6, 0.7), (1e9, 1e-7)]
)
def test_binomial(trials, p, dtype):
    draws = torch.binomial(repeated(trials, dtype), repeated(p, dtype))
    assert_follows(draws, stats.binom(trials, p))


def test_degenerate_parameters():
    def moved(*values):
        return torch.tensor(values, device="vk")

    assert torch.binomial(moved(0.0, 5, 5), moved(0.5, 0, 1)).tolist() == [0, 0, 5]
    assert torch.poisson(moved(0.0, torch.inf)).tolist() == [0, torch.inf]
    assert torch._standard_gamma(moved(0.0)).item() == torch.finfo(torch.float32).tiny
    with pytest.raises(RuntimeError, match="Poisson rate"):
        torch.poisson(moved(-1.0)).cpu()


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_geometric(dtype):
    assert_follows(repeated(0, dtype).geometric_(0.2), stats.geom(0.2))


@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial(replacement):
    weights = torch.tensor([0, 1, 0, 3, 4.0, 0], device="vk")
    first = weights.expand(COUNT, 6).multinomial(2, replacement)[:, 0]
    values, counts = first.cpu().unique(return_counts=True)
    assert values.tolist() == [1, 3, 4]
    assert stats.chisquare(counts, [COUNT / 8 * n for n in (1, 3, 4)]).pvalue > 1e-3


@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.parametrize("weights", [[0.0, 0], [2.0, -1], [1, torch.nan], [torch.inf, 1]])
def test_multinomial_refuses_bad_weights(weights, replacement):
    assert_raises_like_cpu(lambda w: w.multinomial(2, replacement), torch.tensor(weights))


@pytest.mark.parametrize(
    "call",
    [
        lambda w: w.multinomial(0),
        lambda w: w.multinomial(4),
        lambda w: w[None].multinomial(1),
        lambda w: w[:, :0].multinomial(2, True),
        lambda w: w.long().multinomial(1),
        lambda w: torch.multinomial(w, 1, out=w.new_empty(0)),
    ],
)
def test_multinomial_refuses_bad_calls(call):
    assert_raises_like_cpu(call, torch.ones(2, 3))


def test_complex_normal_splits_its_variance():
    draws = torch.randn(COUNT, dtype=torch.complex64, device="vk").cpu()
    for part in (draws.real, draws.imag):
        assert stats.kstest(part, stats.norm(0, 0.5**0.5).cdf).pvalue > 1e-3


def test_rrelu_draws_a_slope_for_each_negative_element():
    values = repeated(-1.0)
    values[0] = 2
    output = F.rrelu(values.requires_grad_(), 0.1, 0.3, training=True)
    output.sum().backward()
    assert torch.equal(output, values * values.grad) and values.grad[0] == 1
    assert stats.kstest(values.grad[1:].cpu(), stats.uniform(0.1, 0.2).cdf).pvalue > 1e-3


def test_the_bits_are_philox():
    # The published answer for a zero key and counter starts 6627e8d5 e169c58d.
    generator = torch.Generator("vk").manual_seed(0)
    draw = torch.empty(1, dtype=torch.int64, device="vk").random_(
        -(2**63), None, generator=generator
    )
    assert draw.item() % 2**64 == 0xE169C58D6627E8D5


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_never_reaches_its_upper_end(dtype):
    draws = torch.rand(COUNT, dtype=dtype, device="vk").cpu()
    assert 0 <= draws.min() < 0.01 and 0.99 < draws.max() < 1


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64, torch.float32])
def test_integers_are_uniform(dtype):
    draws = torch.randint(-3, 4, (COUNT,), dtype=dtype, device="vk").cpu()
    values, counts = draws.unique(return_counts=True)
    assert values.tolist() == list(range(-3, 4))
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize(
    ("dtype", "top"),
    [(torch.bool, 1), (torch.uint8, 255), (torch.int8, 127), (torch.bfloat16, 256)],
)
def test_default_integer_range(dtype, top):
    draws = torch.empty(COUNT, dtype=dtype, device="vk").random_()
    assert (draws.min().item(), draws.max().item()) == (0, top)


def test_bernoulli_follows_each_probability():
    p = torch.tensor([0, 0.25, 1])
    means = p.to("vk").expand(COUNT, 3).bernoulli().mean(0).cpu()
    torch.testing.assert_close(means, p, rtol=0.03, atol=0)
    with pytest.raises(RuntimeError, match="between 0 and 1"):
        torch.tensor([0.5, 1.5], device="vk").bernoulli().cpu()


def test_a_strided_view_is_filled_and_nothing_else():
    canvas = torch.full((64, 129), -50.0, device="vk")
    canvas[:, 1::2].t().uniform_()
    assert (canvas[:, 1::2] >= 0).all() and (canvas[:, ::2] == -50).all()


@pytest.mark.parametrize("dtype", FLOATS)
def test_dropout_scales_the_survivors_in_both_directions(dtype):
    ones = torch.ones(COUNT, dtype=dtype, device="vk", requires_grad=True)
    output = F.dropout(ones, 0.75)
    output.sum().backward()
    assert output.cpu().unique().tolist() == [0, 4]
    assert output.float().mean().item() == pytest.approx(1, abs=0.03)
    assert torch.equal(ones.grad, output)


def test_fused_dropout_takes_the_probability_to_keep():
    ones = torch.ones(COUNT, device="vk", requires_grad=True)
    output, mask = torch._fused_dropout(ones, 0.25)
    output.sum().backward()
    assert mask.dtype is torch.uint8
    assert mask.float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert torch.equal(output, 4 * mask.float()) and torch.equal(ones.grad, output)
    assert torch.equal(torch._masked_scale(ones.detach(), mask, 4), output)
