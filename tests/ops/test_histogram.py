import math

import pytest
import torch

from parity import FLOATS, INTEGERS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered


@pytest.mark.parametrize("dtype", FLOATS)
def test_histc(dtype):
    values = scattered(sample(40, 20, dtype=dtype))
    assert_matches_cpu(lambda x: [x.histc(30), x.histc(17, -1, 0.7)], values, exact=True)


@pytest.mark.parametrize("bins", [7, 41, 100])
def test_values_on_the_edges(bins):
    values = torch.tensor([*range(-1, 3 * bins + 2), math.nan, math.inf])
    edges = torch.arange(bins + 1) * 3.0
    assert_matches_cpu(lambda x, e: [x.histc(bins, 0, 3 * bins), x.histogram(e)], values, edges)


def test_counts_do_not_stall_in_16_bits():
    assert torch.ones(4096, dtype=torch.bfloat16, device="vk").histc(1).item() == 4096


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_histogramdd(dtype, density, weighted):
    def compute(points, weights, edges):
        options = {"weight": weights if weighted else None, "density": density}
        return [
            torch.histogramdd(points, [3, 1, 5], **options),
            torch.histogramdd(points, [edges, edges[1:], edges[::2]], **options),
            torch.histogram(points[..., 0], 6, range=(-1, 1), **options),
        ]

    points, weights = sample(30, 20, 3, dtype=dtype), torch.rand(30, 20, dtype=dtype)
    assert_matches_cpu(compute, scattered(points), weights, torch.tensor([-2, 0, 0.5, 1]).to(dtype))


def test_no_points():
    assert_matches_cpu(
        lambda x: [x.histc(3), x.histogram(3), x.long().bincount(None, 2)], sample(0)
    )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bincount(dtype):
    def compute(x, weights):
        return x.bincount(), x.bincount(weights, minlength=200), x.bincount(weights.half())

    assert_matches_cpu(compute, scattered(torch.randint(128, (3000,), dtype=dtype)), sample(3000))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.histc(0),
        lambda x: (x / 0).histc(),
        lambda x: x.histogram(2, weight=x[1:]),
        lambda x: x.bincount(),
        lambda x: x.long().neg().bincount(),
        lambda x: x.long().bincount(x[1:]),
        lambda x: x.long().fill_(2**63 - 1).bincount(),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, torch.arange(4.0))
