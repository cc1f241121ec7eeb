"""Scatters whose values meet in one place, on each of their routes."""

import math

import pytest
import torch

from parity import assert_matches_cpu, assert_raises_like_cpu, launches, sample, scattered

pytestmark = pytest.mark.filterwarnings("ignore:.*(expanded tensors|in beta)")


@pytest.fixture(autouse=True)
def serial_cpu():
    """With several threads the CPU's own scatters race."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def route(function, *tensors):
    """The last kernel of the index family that a call launches."""
    names = launches(function, *(tensor.vk() for tensor in tensors))
    files = [name.removeprefix("vk::index/").partition(".")[0] for name in names]
    return [file for file in files if not file.startswith("vk::")][-1]


def whole_numbers(*shape, dtype=torch.float32):
    return torch.randint(-9, 10, shape).to(dtype)


@pytest.mark.parametrize(
    ("rows", "count", "width", "kernel"),
    [(3, 1, 5, "store"), (3, 16, 70, "rivals"), (3, 512, 2048, "store"), (300_000, 40, 2, "fold")],
)
def test_the_last_row_wins(rows, count, width, kernel):
    def compute(table, i, values):
        spread = i[:, None].expand_as(values)
        return [
            table.index_put((i - rows * (i % 2),), values),
            table.index_copy(0, i, values),
            table.t().index_copy(1, i, values.t()),
            table.scatter(0, spread, values),
        ]

    arguments = sample(rows, width), rows - 1 - torch.randint(3, (count,)), sample(count, width)
    assert_matches_cpu(compute, *arguments, exact=True)
    assert route(lambda table, i, values: table.index_copy(0, i, values), *arguments) == kernel


@pytest.mark.parametrize("count", [7, 3000])
@pytest.mark.parametrize("dtype", [torch.int8, torch.complex64])
def test_the_last_element_wins(dtype, count):
    def compute(table, i, values):
        return [
            table.scatter(1, i, values),
            table.t().scatter(0, i.t(), values.t()),
            table.put(i, values),
            table.index_put((i[0] - 1, -i[1]), values[0]),
            table[:, None]
            .expand(4, 4, 5)
            .clone()
            .index_put_((i[0, :, None], i[1, :3]), values[1, :5]),
        ]

    table, values = scattered(sample(4, 5, dtype=dtype)), sample(4, count, dtype=dtype)
    assert_matches_cpu(compute, table, torch.randint(4, (4, count)), values, exact=True)


@pytest.mark.parametrize(
    ("rows", "count", "width", "kernel"),
    [
        (5, 16, 3, "rivals"),
        (5, 20_000, 3, "fixed_point_round"),
        (9000, 20_000, 1, "fixed_point_round"),
        (5, 5000, 40, "fold"),
        (900, 2000, 40, "fold"),
        (300_000, 100, 1, "fold"),
    ],
)
def test_sums_miss_no_term(rows, count, width, kernel):
    def compute(table, i, values):
        return table.index_add(0, i, values, alpha=2), table.index_put((i,), values, True)

    skewed = (rows * torch.rand(count) ** 4).long()
    arguments = whole_numbers(rows, width), skewed, whole_numbers(count, width)
    assert_matches_cpu(compute, *arguments, exact=True)
    assert route(lambda table, i, values: table.index_add(0, i, values), *arguments) == kernel


def test_each_sum_keeps_its_own_precision():
    scales = 10.0 ** torch.arange(-30, 35, 4)
    index = torch.randint(len(scales), (50_000,))
    values = (torch.rand(50_000) + 0.1) * scales[index] * (-1) ** index
    exact = scales.new_zeros(len(scales), dtype=torch.float64).index_add(0, index, values.double())
    sums = torch.zeros(len(scales), device="vk").index_add(0, index.vk(), values.vk())
    torch.testing.assert_close(sums.cpu().double(), exact, rtol=2**-23, atol=0)


def test_sums_of_extreme_values():
    inf, nan, huge = math.inf, math.nan, 3e38
    terms = [[inf, 1], [-inf, huge], [inf, -inf], [1, nan], [huge, huge], [-huge, -huge], [2, -2]]
    terms += [[huge, 1e-30], [inf, inf], [0, 0]]
    index, table = torch.arange(10).repeat_interleave(2), torch.tensor([0.0] * 10 + [-0.0])

    def compute(table, i, values):
        sums = table.index_add(0, i, values)
        return sums, sums[-1].signbit()

    assert_matches_cpu(compute, table, index, torch.tensor(terms).flatten(), exact=True)


@pytest.mark.parametrize("count", [5, 200])
@pytest.mark.parametrize(
    "view", [lambda x: x.unfold(0, 20, 2), lambda x: x[:20].expand(6, 20)], ids=["unfold", "expand"]
)
def test_tables_that_overlap_themselves(view, count):
    def compute(memory, i, values):
        view(memory[0]).index_put_((i,), values, accumulate=True)
        view(memory[1]).index_put_((i,), values)
        view(memory[2]).index_put_((i, i), values[:, 0], accumulate=True)
        view(memory[3]).index_fill_(1, i, 7)
        return memory

    arguments = whole_numbers(4, 30), torch.randint(6, (count,)), whole_numbers(count, 20)
    assert_matches_cpu(compute, *arguments, exact=True)


@pytest.mark.parametrize(("count", "width"), [(5, 2), (50, 2), (50, 20)])
@pytest.mark.parametrize("accumulate", [False, True])
def test_every_route_reports_a_bad_index(count, width, accumulate):
    index = torch.randint(4, (count,)).index_fill(0, torch.tensor(3), 9)
    message = assert_raises_like_cpu(
        lambda table, i, values: table.index_put((i,), values, accumulate),
        *(sample(4, width), index, sample(count, width)),
    )
    assert "index 9 is out of bounds for size 4" in message


@pytest.mark.parametrize("shape", [(3, 4), (0, 4), (3, 0)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_empty_indices(shape, dtype):
    def compute(x, i):
        rows, spread = x[:0], i[:, None].expand(0, x.size(1))
        return [
            [x[i], x[:, i], x[i, i], x.index_select(0, i), x.gather(0, spread), x.take(i)],
            [x.index_fill(0, i, 1), x.index_fill(1, i, x.new_ones(())), x.index_copy(0, i, rows)],
            [x.index_add(0, i, rows), x.index_reduce(0, i, rows, "mean", include_self=False)],
            [x.index_put((i,), rows, accumulate) for accumulate in (False, True)],
            [x.index_put((i, i), x.new_ones(()), accumulate) for accumulate in (False, True)],
            [x.put(i, rows.flatten(), accumulate) for accumulate in (False, True)],
            [x.scatter(0, spread, rows), x.scatter(0, spread, 1), x.scatter_add(0, spread, rows)],
            [x.scatter_reduce(0, spread, rows, "amax", include_self=False)],
            [x.masked_scatter(x != x, rows), x[x != x], torch.take_along_dim(x, spread, 0)],
            [torch.embedding(x, i), rows.repeat_interleave(i, dim=0), i.bincount(minlength=2)],
        ]

    index = torch.empty(0, dtype=torch.int64)
    assert_matches_cpu(compute, sample(*shape, dtype=dtype), index, exact=True)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_complex_halves_are_added():
    values, index = torch.view_as_complex(whole_numbers(40, 2)), torch.randint(5, (40,))
    sums = torch.zeros(5, dtype=torch.complex32, device="vk")
    sums.scatter_add_(0, index.vk(), values.vk().chalf())
    assert torch.equal(sums.cfloat().cpu(), values.new_zeros(5).scatter_add(0, index, values))
