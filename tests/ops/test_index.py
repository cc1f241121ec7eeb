import math

import pytest
import torch
import torch.nn.functional as F

from parity import ALL_DTYPES, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

REPEATED = torch.tensor([3, 0, 3, 1, 3])
DTYPES = [*ALL_DTYPES, torch.complex64, torch.complex128]
REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"]


def values_of(*shape, dtype):
    """Complex ones have whole parts, so that the order of sums and products does not matter."""
    if dtype.is_complex:
        return torch.view_as_complex(torch.randint(-3, 4, (*shape, 2)).to(dtype.to_real()))
    return sample(*shape, dtype=dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_reading(dtype):
    def compute(x, i):
        along = [x.index_select(1, i), x.gather(2, i.expand(2, 3, 5))]
        return [along, x[i - 4], x[:, i, -i], x[i[:, None], :, i.int()], x.flip(0, 2), x[x != 0]]

    assert_matches_cpu(compute, scattered(values_of(4, 5, 6, dtype=dtype)), REPEATED, exact=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_accumulating_into_views(dtype):
    def compute(table, i, values):
        table[2].scatter_add_(0, i, values)
        table[3, 1:].index_add_(0, i, values)
        table[:, 5].index_put_((i,), values, accumulate=True)
        table.index_put_((i, i), values, accumulate=True)
        return table

    assert_matches_cpu(compute, values_of(4, 6, dtype=dtype), REPEATED, values_of(5, dtype=dtype))


def test_int64_accumulation_carries():
    values = torch.tensor([2**32 - 1, -(2**40), 2**32 - 1, -1, 2**62])
    assert_matches_cpu(lambda i, v: v.new_zeros(4).index_add_(0, i, v), REPEATED, values)


def test_writing():
    def compute(x, i, rows):
        results = [x.index_copy(0, i, rows), x.index_fill(1, i - 3, 7.0)]
        results += [x.scatter(0, i[:, None], rows), x.scatter(1, i[None], 2.0)]
        x[i], x[i, -i] = rows, 5.0
        x[x < 0] = -x[x < 0]
        return [*results, x]

    assert_matches_cpu(
        compute, scattered(sample(4, 3)), torch.tensor([2, 0]), sample(2, 3), exact=True
    )


@pytest.mark.parametrize("shape", [(), (0, 3), (5000,), (7, 1, 30)])
def test_masks(shape):
    values = sample(*shape).relu()
    assert_matches_cpu(lambda x: [x.nonzero(), x.masked_select(x > 1)], values, exact=True)


@pytest.mark.parametrize("use_subgroups", [{}, {"use_subgroups": 0}], ids=str)
def test_masks_of_any_alignment_and_density(use_subgroups, as_gpu):
    def compute(x, canvas):
        mask = canvas[start : start + len(x)]
        chosen = x[mask]
        written = [x.index_put((mask,), chosen + 1, accumulate) for accumulate in (False, True)]
        return mask.nonzero(), chosen, written

    as_gpu(**use_subgroups, scan_items=4)
    for start, count, share in [(0, 4096, 1), (1, 4096, 0.5), (15, 2, 1), (7, 20_001, 0.01)]:
        canvas = torch.ones(count + 32, dtype=torch.bool)
        canvas[start : start + count] = torch.rand(count) < share
        assert_matches_cpu(compute, sample(count), canvas, exact=True)


def test_a_mask_needs_a_value_for_each_element():
    assert_raises_like_cpu(lambda x: x.index_put((x > -9,), x[0]), sample(3, 4))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_rows_are_gathered_as_vectors(dtype, as_gpu):
    def compute(table, i):
        return table[i], table[:, 8:].index_select(0, i), table[:, 1:].index_select(0, i)

    as_gpu(min_vectorized_elements=0)
    table, index = sample(50, 328, dtype=dtype), torch.randint(50, (133,))
    assert_matches_cpu(compute, table, index, exact=True)
    index[-1] = 50
    assert_raises_like_cpu(lambda x, i: x[i], table, index)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bool, torch.complex64])
def test_selecting_by_masks_and_counts(dtype):
    def compute(x, mask, counts):
        sparse = x * mask
        return [
            [sparse.nonzero_static(size=size, fill_value=-7) for size in (0, 5, 700)],
            [sparse.count_nonzero(), sparse.count_nonzero(1)],
            torch.masked_select(x, mask, out=x.new_empty(0)),
            x.repeat_interleave(counts, dim=1),
            x.repeat_interleave(counts.int(), dim=1, output_size=int(counts.sum())),
            x.roll((3, -21), (0, 1)),
            x.masked_scatter_(mask, x.t().clone()),
        ]

    values, mask = scattered(values_of(30, 20, dtype=dtype)), sample(20, dtype=torch.bool)
    assert_matches_cpu(compute, values, mask, torch.randint(4, (20,)), exact=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int8, torch.complex64])
def test_take_and_put(dtype):
    def compute(x, i, values):
        return x.take(i), x.put(i[:2], values[:2]), x.put_(i - 2, values, accumulate=True)

    table, values = scattered(values_of(3, 4, dtype=dtype)), values_of(5, dtype=dtype)
    assert_matches_cpu(compute, table, REPEATED, values)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_scatter_reduce(dtype, reduce):
    def compute(x, i, values):
        return [x.scatter_reduce(1, i, values, reduce, include_self=own) for own in (True, False)]

    table, values = scattered(values_of(3, 9, dtype=dtype)), values_of(4, 8, dtype=dtype)
    refused = (dtype.is_complex and reduce[0] == "a") or (dtype, reduce) == (torch.bool, "mean")
    check = assert_raises_like_cpu if refused else assert_matches_cpu
    check(compute, table, torch.randint(6, (3, 7)), values)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int64])
@pytest.mark.parametrize("reduce", REDUCTIONS[1:])
@pytest.mark.filterwarnings("ignore:.*in beta")
def test_index_reduce(dtype, reduce):
    def compute(x, i, values):
        return [x.index_reduce(1, i, values, reduce, include_self=own) for own in (True, False)]

    table, values = scattered(sample(2, 900, 3, dtype=dtype)), sample(2, 1100, 3, dtype=dtype)
    index = torch.randint(900, (1100,))
    assert_matches_cpu(compute, table, index, values, grad=dtype.is_floating_point)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("reduce", ["amax", "amin"])
def test_scattered_extremes_keep_nan(dtype, reduce):
    values = torch.tensor([1, 2, math.nan, -math.inf, 3], dtype=dtype)
    assert_matches_cpu(lambda i, v: v.scatter_reduce(0, i, v, reduce), REPEATED, values)


@pytest.mark.parametrize("reduce", ["amax", "amin"])
def test_scattered_extremes_of_every_pair(reduce):
    choices = torch.tensor([0, 1e-42, 1, 2.5, torch.inf, torch.nan])
    table, *values = torch.cartesian_prod(*[torch.cat([choices, -choices])] * 3).T
    index = torch.arange(len(table)).repeat(2)
    arguments = table.contiguous(), index, torch.cat(values)
    assert_matches_cpu(lambda t, i, v: t.scatter_reduce(0, i, v, reduce), *arguments, exact=True)


@pytest.mark.parametrize("reduce", ["add", "multiply"])
def test_scattering_a_number_with_a_reduction(reduce):
    assert_matches_cpu(lambda x, i: x.scatter(0, i, 1.5, reduce=reduce), sample(4), REPEATED)


@pytest.mark.parametrize("reduce", ["prod", "amin"])
def test_thousands_of_values_in_one_place(reduce):
    def compute(i, v):
        return v[:4].scatter_reduce(0, i[:, None].expand_as(v), v, reduce)

    odd = 2 * torch.randint(-(2**40), 2**40, (9000, 3)) + 1
    assert_matches_cpu(compute, torch.randint(8, (9000,)).clamp(max=2), odd)


def test_sums_do_not_stall_in_16_bits():
    index, ones = torch.zeros(1024, dtype=torch.int64), torch.ones(1024, dtype=torch.bfloat16)
    assert_matches_cpu(lambda i, v: v.new_zeros(1).scatter_add(0, i, v), index, ones, exact=True)


@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "max", "min"])
@pytest.mark.parametrize("initial", [None, 2])
def test_segment_reduce(reduce, initial):
    def compute(x, lengths):
        offsets = lengths.cumsum(1)[0].int()
        return [
            torch.segment_reduce(x, reduce, lengths=lengths, axis=1, initial=initial),
            torch.segment_reduce(x[0, :, 0], reduce, offsets=offsets, initial=initial),
        ]

    values = 1 + sample(2, 3000, 3, dtype=torch.float64).round() / 64
    values[:, 1] = 0
    assert_matches_cpu(compute, values, torch.tensor([[3, 0, 2997], [1500, 1500, 0]]), grad=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: x.masked_scatter(x == x, x[:2]),
        lambda x, i: x.repeat_interleave(i - 1),
        lambda x, i: x.repeat_interleave(i, output_size=9),
        lambda x, i: torch.segment_reduce(x, "sum", lengths=i),
    ],
)
def test_counts_that_do_not_fit_raise(call):
    assert_raises_like_cpu(call, sample(5), REPEATED)


@pytest.mark.parametrize("offsets", [[0, 6], [-1, 2], [3, 1]])
def test_segments_outside_the_data_raise(offsets):
    values, offsets = torch.ones(5, device="vk"), torch.tensor(offsets, device="vk")
    with pytest.raises(RuntimeError, match="segment 0 does not lie within the 5 elements"):
        torch.segment_reduce(values, "sum", offsets=offsets).cpu()


@pytest.mark.parametrize("bad", [4, -5, 2**32 + 1, -(2**63)])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: x[i],
        lambda x, i: x[i * 0, i],
        lambda x, i: x.index_select(0, i),
        lambda x, i: x.index_select(1, i),
        lambda x, i: F.embedding(i, x),
        lambda x, i: x.gather(0, i[None]),
        lambda x, i: x.scatter(0, i[None], x),
        lambda x, i: x.scatter_add(0, i[None], x),
        lambda x, i: x.index_put((i,), x[0]),
        lambda x, i: x.index_fill(0, i, 1),
        lambda x, i: x.index_copy(0, i, x[:2]),
        lambda x, i: x[0].index_add(0, i, x[0, :2]),
        lambda x, i: x[0].take(i),
        lambda x, i: x[0].put(i, x[0, :2]),
        lambda x, i: x.scatter_reduce(0, i[None], x, "amax"),
        lambda x, i: x.long().scatter_reduce(0, i[None], x.long(), "prod"),
    ],
)
def test_an_index_out_of_range_raises_by_the_next_wait(call, bad):
    message = assert_raises_like_cpu(call, sample(4, 4), torch.tensor([1, bad]))
    assert f"index {bad} is out of bounds for size 4" in message


def test_a_bad_index_touches_no_other_memory():
    memory = torch.zeros(12, device="vk")
    memory[4:8].index_fill_(0, torch.tensor([1, 5, -6], device="vk"), 1)
    with pytest.raises(IndexError, match="index_fill_"):
        torch.vk.synchronize()
    assert memory[:4].tolist() == memory[8:].tolist() == [0] * 4


def test_deterministic_mode_combines_in_order():
    def compute(i, v):
        table, spread = v[:3], i[:, None].expand_as(v)
        return [
            table.index_add(0, i, v),
            table.scatter_add(0, spread.contiguous(), v),
            table.index_put((i, i), v[:, 0], accumulate=True),
            table.index_put((i - 3,), v),
            table.index_copy(0, i, v),
            table.scatter(0, spread, v),
        ]

    torch.use_deterministic_algorithms(True)
    try:
        assert_matches_cpu(compute, torch.randint(3, (1500,)), sample(1500, 3), exact=True)
    finally:
        torch.use_deterministic_algorithms(False)
