import pytest
import torch

from parity import ALL_DTYPES, FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_every_dtype(dtype):
    def compute(x):
        values = [x.sum(1), x[:, :3].prod(1), x.amax(1), x.amin(1), x.any(1), x.all(1), x.max()]
        return [*values, x.max(1), x.min(1), x.cumsum(1)]

    assert_matches_cpu(compute, scattered(sample(3, 70, 5, dtype=dtype)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_statistics(dtype):
    def compute(x):
        norms = [torch.linalg.vector_norm(x, order, dim=1) for order in (0, 1, 2, 3, torch.inf)]
        return [x.mean(1), x.var(1), torch.std_mean(x, 1, correction=0), norms]

    assert_matches_cpu(compute, sample(4, 50, dtype=dtype))


@pytest.mark.parametrize("dims", [0, 1, 3, (0, 2), (1, 3), (0, 1, 2, 3)])
@pytest.mark.parametrize("layout", [torch.clone, scattered])
def test_any_dimensions(dims, layout):
    values = layout(sample(3, 40, 5, 33))
    assert_matches_cpu(lambda x: [x.sum(dims), x.var(dims, keepdim=True)], values, grad=True)


@pytest.mark.parametrize("shape", [(1_000_003, 1), (90_001, 3), (20_000, 40)])
def test_long_rows(shape):
    def compute(x):
        return [x.mean(0), x.var(0), x.argmax(0), x.min(0), (x > 3).cumsum(0)]

    assert_matches_cpu(compute, sample(*shape) + 3)


@pytest.mark.parametrize("dims", [0, 2, (0, 1), (0, 2), None])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_wide_loads(dims, dtype):
    def compute(x):
        positions = [] if isinstance(dims, tuple) else [x.argmax(dims)]
        return [x.mean(dims), x.var(dims), x[..., 1:-3].amax(dims), positions]

    assert_matches_cpu(compute, sample(700, 12, 36, dtype=dtype))


def test_variance_has_no_cancellation():
    values = sample(10_000) + 1000
    assert values.to("vk").var().item() == pytest.approx(values.double().var().item(), rel=1e-4)


def test_nan_wins_and_ties_go_to_the_first():
    values = torch.zeros(3, 5000)
    values[0, [70, 4000]], values[1, [900, 3000]], values[2] = 1, torch.nan, -torch.inf
    assert_matches_cpu(lambda x: [x.max(1), x.argmin(1), x.amax(1), x.argmax()], values, exact=True)


def test_nan_is_skipped_or_kept_as_asked():
    values = sample(3, 300)
    values[0, 7] = values[1] = torch.nan
    assert_matches_cpu(lambda x: [x.nansum(1), x.nanmean(), x.aminmax(dim=1), x.aminmax()], values)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int8])
def test_hashes(dtype):
    values = scattered(sample(3, 700, dtype=dtype))
    assert_matches_cpu(lambda x: [torch.hash_tensor(x), torch.hash_tensor(x, 1)], values)


def test_empty_and_zero_dimensional():
    def compute(empty, number):
        of_empty = [empty.sum(0), empty.mean(0), empty.prod(0), empty.all(0), empty.sum(1)]
        return [of_empty, empty.norm(dim=0), number.sum(), number.argmax(), number.cumsum(0)]

    assert_matches_cpu(compute, sample(0, 3), sample())


def test_out_view():
    def compute(x, canvas):
        torch.sum(x, 0, out=canvas[1:5, 2])
        torch.cumprod(x, 1, out=canvas[2:, 3:7])
        return canvas

    assert_matches_cpu(compute, sample(4, 4), sample(6, 9))


def test_sums_repeat_bit_for_bit():
    values = sample(1_000_000).to("vk")
    assert len({values.sum().item() for _ in range(5)}) == 1


@pytest.mark.parametrize(
    "call", [lambda x: x.sum(2), lambda x: x[:0].max(), lambda x: x.long().mean()]
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(3))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(2, 1), (300, 3), (70_000, 1)])
def test_spread_of_huge_and_tiny_values(shape, dtype):
    def compute(x):
        return [x.var(0), torch.std_mean(x, 0), torch.var_mean(x, 0, correction=0)]

    for size in (1e-36, 1e-25, 1e-18, 1e18, 1e25, 5e37):
        assert_matches_cpu(compute, (sample(*shape, dtype=dtype) + 1) * size)


def test_spread_of_values_of_all_sizes():
    rows = [[3e38, -3e38, 0], [1e-30, 1e30, 1], [0, 0, 1e-30], [0, 0, 0], [1e20, 2e20, 3e20]]
    for row in torch.tensor(rows):
        assert_matches_cpu(lambda x: [x.std(), x.var(), (x / 4 * (1 + 1j)).var()], row)


@pytest.mark.parametrize("dtype", FLOATS)
def test_spread_of_infinity_is_nan(dtype):
    assert_matches_cpu(lambda x: [x.std(), x.var()], torch.tensor([1, torch.inf, 1], dtype=dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_norms_of_values_whose_squares_are_subnormal(dtype):
    def compute(x):
        weights = torch._weight_norm(x, torch.ones_like(x[:, :1]))
        return [x.norm(dim=1), torch._foreach_norm([x]), torch.pdist(x), weights]

    assert_matches_cpu(compute, sample(3, 50, dtype=dtype) * torch.finfo(dtype).tiny ** 0.5 / 2)
