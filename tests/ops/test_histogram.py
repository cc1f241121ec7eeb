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


def exact_counts(values, bins, low, high):
    counts = [0] * bins
    for value in values.flatten().tolist():
        if low <= value <= high:
            counts[min((value - low) * bins // (high - low), bins - 1)] += 1
    return counts


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(
    ("bins", "low", "high"), [(10, 0, 9), (7, -3, 8), (1, 2, 3), (50, -300, 300)]
)
def test_histc_of_integers(bins, low, high, dtype):
    """Only CUDA has it."""
    values = sample(12, 9, dtype=dtype)
    counts = values.vk().T.histc(bins, low, high)
    assert counts.dtype is dtype and counts.tolist() == exact_counts(values, bins, low, high)


@pytest.mark.parametrize("bins", [3, 1000])
def test_histc_of_integers_is_exact_over_all_of_int64(bins):
    low, high = -(2**63), 2**63 - 1
    edges = [low + (high - low) * i // bins for i in range(1, bins)]
    values = torch.tensor([low, high, *(edge + step for edge in edges for step in (-1, 0, 1))])
    assert values.vk().histc(bins).tolist() == exact_counts(values, bins, low, high)


def test_histc_of_integers_without_a_range():
    out = torch.empty(0, dtype=torch.int64, device="vk")
    assert torch.histc(torch.full((4,), 2**63 - 1).vk(), 3, out=out).tolist() == [0, 4, 0]
    assert out[:0].histc(2).tolist() == [0, 0]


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


@pytest.mark.parametrize("bins", [64, 65, 100_000])
def test_more_bins_than_shared_counters(bins, as_gpu):
    as_gpu(count_slots=64)
    skewed = (bins * torch.rand(20_001) ** 6).long().index_fill(0, torch.tensor(7), bins - 1)
    assert_matches_cpu(lambda x: x.bincount(), skewed, exact=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.histc(0),
        lambda x: (x / 0).histc(),
        lambda x: x.bool().histc(),
        lambda x: x.histogram(2, weight=x[1:]),
        lambda x: x.bincount(),
        lambda x: x.long().neg().bincount(),
        lambda x: x.long().bincount(x[1:]),
        lambda x: x.long().fill_(2**63 - 1).bincount(),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, torch.arange(4.0))


@pytest.mark.parametrize("arguments", [(0, 0, 1), (2**40, 0, 1), (4, 3, 2), (4, 0, math.inf)])
def test_bad_histc_of_integers(arguments):
    with pytest.raises(RuntimeError):
        torch.arange(4, device="vk").histc(*arguments)
