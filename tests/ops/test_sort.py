import collections
import math

import pytest
import torch

from parity import ALL_DTYPES, FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

SPECIAL = torch.tensor([math.nan, -math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-42, -1e-42])


def with_ties(*shape, dtype=torch.float32):
    return sample(*shape, dtype=torch.int8).to(dtype)


def sort_both_ways(x, dim=-1):
    return [x.sort(dim=dim, stable=True, descending=down) for down in (False, True)]


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_sort_is_stable(dtype):
    assert_matches_cpu(sort_both_ways, sample(2, 2500, dtype=dtype), exact=True)


@pytest.mark.parametrize(
    "shape", [(), (0, 3), (3, 0), (1500, 1), (700, 3), (5, 513), (1024,), (3, 1025), (70001,)]
)
def test_sort_of_any_length(shape):
    assert_matches_cpu(sort_both_ways, scattered(with_ties(*shape)), exact=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_sort_of_special_values(dtype):
    values = SPECIAL[torch.randint(8, (1100,))].to(dtype)
    assert_matches_cpu(sort_both_ways, values, exact=True)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.uint32, torch.uint64])
def test_sort_of_extreme_integers(dtype):
    limits = torch.iinfo(dtype)
    values = torch.tensor([limits.max, 1, limits.min, limits.max - 1, limits.max], dtype=dtype)
    assert_matches_cpu(sort_both_ways, values, exact=True)


@pytest.mark.parametrize("length", [2, 4, 7, 9, 33, 200, 2048, 2049, 4096])
def test_every_level_of_the_network(length, as_gpu):
    values = with_ties(3, length)
    assert_matches_cpu(lambda x: x.sort(stable=True), values, exact=True)


@pytest.mark.parametrize(
    "changes", [{}, {"radix_items": 1, "use_subgroups": 0}, {"radix_items": 3}], ids=str
)
def test_radix_sort(changes, as_gpu):
    as_gpu(**changes)
    values = sample(2, 9001)
    values[:, ::5] = SPECIAL[torch.randint(8, (1801,))]
    expected, got = values.sort(stable=True), values.vk().sort(stable=True)
    assert torch.equal(got.indices.cpu(), expected.indices)
    # Each zero keeps its sign, and each NaN its bits.
    assert torch.equal(got.values.cpu().view(torch.int32), expected.values.view(torch.int32))


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_integers_take_only_the_passes_that_their_range_needs(dtype):
    limits = torch.iinfo(dtype)
    for bits in [0, 8, 9, 24, 32, 33, 50, 64][: 5 if dtype is torch.int32 else 8]:
        for lowest in (limits.min, -(2**bits // 2), limits.max - 2**bits + 1):
            choices = [lowest + (2**bits - 1) * i // 97 for i in range(98)]
            values = torch.tensor(choices, dtype=dtype)[torch.randint(98, (1500,))]
            assert_matches_cpu(sort_both_ways, values, exact=True)


SELECTIONS = {
    "whole rows": {"select_min_length": 1, "select_items": 2},
    "chunks": {"select_unsplit_length": 0, "select_items": 2, "compute_units": 16},
}


@pytest.mark.parametrize(
    ("route", "dtype"),
    [("whole rows", torch.bfloat16), ("chunks", torch.float32), ("chunks", torch.int64)],
)
def test_selection_agrees_with_the_stable_sort(route, dtype, as_gpu):
    as_gpu(**SELECTIONS[route])
    rows = [with_ties(5001), torch.zeros(5001), 1e6 * sample(5001), torch.arange(5001.0)]
    if dtype.is_floating_point:
        rows.append(SPECIAL[torch.randint(6, (5001,))])
    values = torch.stack(rows).to(dtype)
    for largest in (True, False):
        order = values.argsort(stable=True, descending=largest)
        for k in (1, 50, 2500):
            top = values.vk().topk(k, largest=largest)
            assert torch.equal(top.indices.cpu(), order[:, :k])
            expected = values.gather(1, order[:, :k])
            torch.testing.assert_close(top.values.cpu(), expected, rtol=0, atol=0, equal_nan=True)
    for k in (1, 777, 5001):
        assert torch.equal(values.vk().kthvalue(k).indices.cpu(), order[:, k - 1])
    assert_matches_cpu(lambda x: [x.median(1), x.nanmedian(1)], values, exact=True)


def test_sort_into_its_input_and_into_a_view():
    def compute(x, canvas):
        torch.sort(x, dim=0, stable=True, out=(x, canvas[:, ::2]))
        return x, canvas

    assert_matches_cpu(compute, sample(1500, 3), sample(1500, 6, dtype=torch.int64), exact=True)


@pytest.mark.parametrize("k", [0, 1, 7, 1023, 1024, 1500, 4099, 5200])
def test_topk(k):
    def compute(x):
        return x.topk(k, dim=0), x.topk(k, dim=0, largest=False)

    assert_matches_cpu(compute, torch.randperm(10400).view(5200, 2).float(), grad=True, exact=True)


@pytest.mark.parametrize("shape", [(), (1, 4), (6, 0), (2100, 3)])
@pytest.mark.parametrize("keepdim", [False, True])
def test_ranks(shape, keepdim):
    def compute(x):
        k = (x.numel() and x.shape and len(x) // 2) or 1
        return x.kthvalue(k, 0, keepdim), x.median(0, keepdim), x.median(), x.nanmedian()

    distinct = torch.randperm(math.prod(shape)).float().view(shape)
    assert_matches_cpu(compute, scattered(distinct), exact=True)


def test_medians_with_ties_and_nan():
    values = with_ties(4, 1300)
    values[1, [1200, 7]], values[2, ::3] = math.nan, math.nan
    assert_matches_cpu(lambda x: [x.median(1), x.nanmedian(1), x.median(), x.nanmedian()], values)
    assert_matches_cpu(lambda x: [x.nanmedian(0).values, x.nanmedian()], torch.full([4], math.nan))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.bool])
def test_mode(dtype):
    assert_matches_cpu(lambda x: x.mode(0), with_ties(12, 40, dtype=dtype), exact=True)
    long = with_ties(3, 1500, dtype=dtype)
    values, indices = (t.cpu() for t in long.to("vk").mode(keepdim=True))
    assert torch.equal(values, long.mode(keepdim=True).values)
    assert torch.equal(values, long.gather(1, indices))


def test_quantile():
    def compute(x, q):
        return x.quantile(q.detach(), dim=1), x.nanquantile(0.3, interpolation="nearest")

    assert_matches_cpu(compute, sample(3, 1100), torch.tensor([0, 0.25, 1]), grad=True)


@pytest.mark.parametrize("unique", [torch.unique, torch.unique_consecutive])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.bool])
@pytest.mark.parametrize("dim", [None, 0, -1])
def test_unique(unique, dtype, dim):
    values = scattered(torch.randint(2, (1100, 1, 7)).to(dtype).repeat_interleave(2, 0))
    assert_matches_cpu(
        lambda x: unique(x, return_inverse=True, return_counts=True, dim=dim), values
    )


@pytest.mark.parametrize("values", [SPECIAL[:6].repeat(2), torch.ones(()), torch.ones(0, 3)])
def test_unique_of_special_inputs(values):
    def compute(x):
        return x.unique(return_counts=True), x.unique_consecutive(True, True)

    assert_matches_cpu(compute, values, exact=True)


@pytest.mark.filterwarnings("ignore:.*non-contiguous")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64])
@pytest.mark.parametrize("right", [False, True])
def test_searching(dtype, right):
    def compute(rows, values):
        ordered, sorter = rows.sort(stable=True)
        return [
            torch.searchsorted(ordered, values, right=right),
            torch.searchsorted(rows, values, right=right, sorter=sorter, out_int32=True),
            torch.searchsorted(ordered[:, :0], values, right=right),
            torch.bucketize(values, ordered[1], right=right),
            torch.bucketize(1.5, ordered[1], right=right),
        ]

    values = torch.cat([with_ties(3, 400) / 2, SPECIAL[:6].expand(3, 6)], 1)
    assert_matches_cpu(compute, with_ties(3, 50, dtype=dtype), scattered(values))


@pytest.mark.parametrize("length", [7, 8, 9, 1000])
def test_a_search_through_shared_memory_takes_the_steps_of_the_cpu(length, as_gpu):
    """Among NaNs, the answer depends on them."""
    as_gpu(search_tree_levels=3)
    sequence = with_ties(length).sort().values
    sequence[-length // 3 :] = math.nan
    assert_matches_cpu(torch.searchsorted, sequence, with_ties(3, 1000), exact=True)


@pytest.mark.parametrize("count", [0, 3, 2000])
@pytest.mark.parametrize("invert", [False, True])
def test_isin(count, invert):
    def compute(x, members):
        pairs = [(x, members), (x.nan_to_num(0).long(), members), (x, 2), (2, members)]
        return [torch.isin(a, b, invert=invert) for a, b in pairs]

    values, members = with_ties(30, 20), with_ties(count).clamp(-3, 3)
    values[0], members[: 2 * count // 3] = math.nan, math.nan
    assert_matches_cpu(compute, scattered(values), members)


def test_randperm_follows_its_generator():
    def draw(seed):
        generator = torch.Generator("vk").manual_seed(seed)
        return torch.randperm(3000, device="vk", generator=generator).tolist()

    assert draw(1) == draw(1) != draw(2)
    assert sorted(draw(1)) == list(range(3000))


@pytest.mark.parametrize("count", [0, 255, 60_000])
def test_randperm_orders_keys_by_all_their_bits(count):
    generator = torch.Generator("vk")
    order = torch.randperm(count, device="vk", generator=generator.manual_seed(5))
    keys = torch.empty_like(order).random_(generator=generator.manual_seed(5))
    assert torch.equal(order.cpu(), keys.cpu().argsort(stable=True))


def test_randperm_favours_no_order():
    draws = torch.stack([torch.randperm(3, device="vk", dtype=torch.int8) for _ in range(600)])
    counts = collections.Counter(map(tuple, draws.tolist()))
    assert len(counts) == 6
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 25  # chi-squared, p = 1e-4


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.topk(5),
        lambda x: x.kthvalue(0),
        lambda x: x.kthvalue(1, dim=2),
        lambda x: x[:0].median(0),
        lambda x: x.bool().median(),
        lambda x: torch.mode(x, out=(x.long(), x.long())),
        lambda x: x[:0].unique(dim=1),
        lambda x: torch.bucketize(x, x),
        lambda x: torch.searchsorted(x, x[:2]),
        lambda x: torch.searchsorted(x, x, sorter=x.long() * 0 + 4),
        lambda x: torch.randperm(300, dtype=torch.uint8, device=x.device),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(3, 4))
