import pytest
import torch
import torch.nn.functional as F
from scipy import stats

from parity import FLOATS

COUNT = 100_000


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("method", "arguments", "law"),
    [
        ("uniform_", (-1, 3), stats.uniform(-1, 4)),
        ("normal_", (2, 0.5), stats.norm(2, 0.5)),
        ("exponential_", (2,), stats.expon(scale=0.5)),
    ],
)
def test_continuous_distributions(method, arguments, law, dtype):
    draws = getattr(torch.empty(COUNT, dtype=dtype, device="vk"), method)(*arguments)
    assert stats.kstest(draws.cpu(), law.cdf).pvalue > 1e-3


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
