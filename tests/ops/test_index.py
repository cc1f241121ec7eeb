import pytest
import torch
import torch.nn.functional as F

from parity import ALL_DTYPES, FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

REPEATED = torch.tensor([3, 0, 3, 1, 3])


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_reading(dtype):
    def compute(x, i):
        along = [x.index_select(1, i), x.gather(2, i.expand(2, 3, 5))]
        return [along, x[i - 4], x[:, i, -i], x[i[:, None], :, i.int()], x.flip(0, 2), x[x > 0]]

    assert_matches_cpu(compute, scattered(sample(4, 5, 6, dtype=dtype)), REPEATED, exact=True)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_accumulating_into_views(dtype):
    def compute(table, i, values):
        table[2].scatter_add_(0, i, values)
        table[3, 1:].index_add_(0, i, values)
        table[:, 5].index_put_((i,), values, accumulate=True)
        table.index_put_((i, i), values, accumulate=True)
        return table

    assert_matches_cpu(compute, sample(4, 6, dtype=dtype), REPEATED, sample(5, dtype=dtype))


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


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("options", [{}, {"padding_idx": 3}, {"scale_grad_by_freq": True}])
def test_embedding(dtype, options):
    ids, table = torch.randint(6, (2, 7)), sample(6, 4, dtype=dtype)
    assert_matches_cpu(lambda i, t: F.embedding(i, t, **options), ids, table, grad=True)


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
    ],
)
def test_an_index_out_of_range_raises_by_the_next_wait(call, bad):
    message = assert_raises_like_cpu(call, sample(4, 4), torch.tensor([1, bad]))
    assert f"index {bad} is out of bounds for size 4" in message


def test_a_bad_index_touches_no_memory_and_raises_once():
    memory = torch.zeros(12, device="vk")
    memory[4:8].index_fill_(0, torch.tensor([1, 5, -6], device="vk"), 1)
    with pytest.raises(IndexError, match="index_fill_"):
        torch.vk.synchronize()
    assert memory.nonzero().tolist() == [[5]]


@pytest.mark.fallback
def test_deterministic_mode_avoids_float_atomics():
    index, values = torch.randint(3, (5000,)), sample(5000)
    torch.use_deterministic_algorithms(True)
    try:
        assert_matches_cpu(lambda i, v: v[:3].index_add(0, i, v), index, values, exact=True)
    finally:
        torch.use_deterministic_algorithms(False)
