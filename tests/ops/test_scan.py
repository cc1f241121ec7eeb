import math

import pytest
import torch

from parity import ALL_DTYPES, FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

SHAPES = [(), (0, 2), (64, 3), (4200, 2)]


def extremes(x):
    return x.cummax(0), x.cummin(0)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_running_extremes_in_every_dtype(dtype):
    assert_matches_cpu(lambda x: x.cummax(0), sample(50, 3, dtype=dtype), exact=True)


@pytest.mark.parametrize("shape", SHAPES)
def test_running_extremes_take_the_last_of_equals(shape):
    values = scattered(sample(*shape).round())
    assert_matches_cpu(extremes, values, exact=True)
    # A gradient is the sum of up to thousands of terms, in whichever order the threads arrive.
    assert_matches_cpu(extremes, values.double(), grad=True)


def test_running_extremes_keep_nan():
    values = sample(300)
    values[[3, 70, 200]] = torch.tensor([-math.inf, math.nan, math.nan])
    assert_matches_cpu(extremes, values, exact=True)


@pytest.mark.parametrize("shape", SHAPES)
def test_logcumsumexp(shape):
    assert_matches_cpu(lambda x: x.logcumsumexp(0), scattered(sample(*shape)), grad=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_logcumsumexp_of_special_values(dtype):
    values = [-math.inf, -math.inf, -900, -900, 900, math.inf, math.inf, 1, math.nan, 1]
    assert_matches_cpu(lambda x: x.logcumsumexp(0), torch.tensor(values, dtype=dtype))


def test_logcumsumexp_of_large_values_keeps_small_terms():
    values = torch.tensor([1e4] + [1e4 - 9] * 60)
    assert_matches_cpu(lambda x: x.logcumsumexp(0), values, exact=True)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_complex_scans(dtype):
    def compute(z):
        # Logarithms that differ by whole turns are the same number.
        results = [z.cumsum(0), (1 + z / 16).cumprod(0), z.logcumsumexp(0).exp()]
        return [torch.view_as_real(result) for result in results]

    assert_matches_cpu(compute, scattered(torch.randn(150, 2, dtype=dtype)))


def test_bad_calls():
    assert_raises_like_cpu(lambda x: x.logcumsumexp(1), sample(3))
    assert_raises_like_cpu(lambda x: torch.cummax(x, 0, out=(x.double(), x.long())), sample(3))
