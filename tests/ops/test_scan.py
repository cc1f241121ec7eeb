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


def test_running_product_of_integers_wraps():
    assert_matches_cpu(lambda x: x.cumprod(0), 2 * torch.randint(-9, 9, (300,)) + 1, exact=True)


def test_running_extremes_keep_nan():
    values = sample(300)
    values[[3, 70, 200]] = torch.tensor([-math.inf, math.nan, math.nan])
    assert_matches_cpu(extremes, values, exact=True)


@pytest.mark.parametrize("shape", SHAPES)
def test_logcumsumexp(shape):
    values = scattered(sample(*shape))
    assert_matches_cpu(lambda x: x.logcumsumexp(0), values)
    # With weights of both signs, a gradient is the small difference of two long sums.
    assert_matches_cpu(lambda x: x.logcumsumexp(0).sum(), values, grad=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_logcumsumexp_of_special_values(dtype):
    values = [-math.inf, -math.inf, -900, -900, 900, math.inf, math.inf, 1, math.nan, 1]
    assert_matches_cpu(lambda x: x.logcumsumexp(0), torch.tensor(values, dtype=dtype))


def test_logcumsumexp_of_large_values_keeps_small_terms():
    values = torch.tensor([1e4] + [1e4 - 9] * 60)
    assert_matches_cpu(lambda x: x.logcumsumexp(0), values, exact=True)


@pytest.mark.parametrize(
    "dtype", [torch.complex64, pytest.param(torch.complex128, marks=pytest.mark.slow)]
)
def test_complex_scans(dtype):
    def compute(z):
        # Logarithms that differ by whole turns are the same number.
        results = [z.cumsum(0), (1 + z / 16).cumprod(0), z.logcumsumexp(0).exp()]
        return [torch.view_as_real(result) for result in results]

    assert_matches_cpu(compute, scattered(torch.randn(150, 2, dtype=dtype)))


def test_bad_calls():
    assert_raises_like_cpu(lambda x: x.logcumsumexp(1), sample(3))
    assert_raises_like_cpu(lambda x: torch.cummax(x, 0, out=(x.double(), x.long())), sample(3))


@pytest.mark.parametrize(("items", "columns"), [(2, 1), (8, 32)])
def test_every_shape_of_tile(items, columns, as_gpu):
    """Several lines a tile, several tiles a line, and lines with more chunks than threads."""
    as_gpu(scan_items=items, scan_columns=columns, compute_units=128, min_vectorized_elements=0)
    shapes = [
        (700, 1, 1),
        (300, 3, 1),
        (9, 130, 1),
        (9, 132, 1),
        (50, 5, 3),
        (2, 3, 700),
        (3, 9000, 1),
    ]
    shapes += [(5, 1100, 1), (1, 140_001, 1), (2, 5001, 3), (1, 301, 33), (1, 1100, 130)]
    for shape in shapes:
        values = torch.randint(-9, 10, shape).float()
        assert_matches_cpu(lambda x: [x.cumsum(1), x.cummax(1)], values, exact=True)


def test_a_long_sum_is_accurate():
    values = torch.rand(2_000_000)
    sums = values.vk().cumsum(0).cpu().double()
    torch.testing.assert_close(sums, values.double().cumsum(0), rtol=6e-7, atol=0)


# Within a tile, across tiles and across chunks, and rows that are strided.
LONG_SHAPES = [(60, 3), (4000, 2), (100_000, 1), (300_000, 1)]


def steps_of(scan, values):
    return scan(values.to("vk"), 0).cpu().double().diff(dim=0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", LONG_SHAPES)
def test_running_sum_moves_only_with_its_elements(shape, dtype):
    sizes = torch.rand(shape) ** 20 * (torch.rand(shape) < 0.5)
    for values in (sizes, -sizes, sizes * sample(*shape).sign()):
        values = values.to(dtype)
        steps = steps_of(torch.cumsum, values)
        assert ((steps == 0) | (steps.sign() == values[1:].sign())).all()
        assert_matches_cpu(lambda x: x.cumsum(0), values)


@pytest.mark.parametrize("shape", LONG_SHAPES)
def test_running_product_moves_only_with_its_factors(shape):
    changes = 1e-4 * torch.rand(shape) ** 20 * (torch.rand(shape) < 0.5)
    factors = 1 + changes * sample(*shape).sign()
    steps = steps_of(torch.cumprod, factors)
    assert ((steps == 0) | (steps.sign() == (factors[1:] - 1).sign())).all()
    assert_matches_cpu(lambda x: x.cumprod(0), factors.double())


@pytest.mark.parametrize("shape", LONG_SHAPES[:3])
def test_logcumsumexp_never_falls(shape):
    values = (20 * torch.rand(shape).log()).masked_fill(torch.rand(shape) < 0.3, -math.inf)
    values[0] = 0
    steps = steps_of(torch.logcumsumexp, values)
    assert (steps >= 0).all()
    assert (steps[values[1:].isinf()] == 0).all()


def test_scans_come_back_from_beyond_the_range():
    terms, factors = torch.zeros(200), torch.ones(200)
    terms[[0, 70, 71, 72, 73, 150]] = torch.tensor([-1.0, 1, 1, 1, -1, -1]) * 2.0**127
    factors[[0, 1, 70, 71, 72, 73, 150]] = torch.tensor(
        [-100.0, -100, 100, 100, 100, 100, -120]
    ).exp2()
    assert_matches_cpu(lambda x, y: [x.cumsum(0), y.cumprod(0)], terms, factors, exact=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_product_stays_zero_before_huge_factors(dtype):
    factors = torch.full((5000,), 6e4, dtype=dtype)
    factors[1] = 0
    assert_matches_cpu(lambda x: x.cumprod(0), factors, exact=True)
