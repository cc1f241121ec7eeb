import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, assert_matches_cpu, sample, scattered

MODES = ["sum", "mean", "max"]
OFFSETS = torch.tensor([0, 0, 1, 9, 9, 40])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("options", [{}, {"padding_idx": 3}, {"scale_grad_by_freq": True}])
def test_embedding(dtype, options):
    ids, table = torch.randint(6, (2, 7)), sample(6, 4, dtype=dtype)
    assert_matches_cpu(lambda i, t: F.embedding(i, t, **options), ids, table, grad=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", MODES)
def test_bags(dtype, mode):
    def compute(ids, table, offsets):
        return [
            F.embedding_bag(ids, table, offsets, mode=mode, padding_idx=2),
            F.embedding_bag(ids, table, offsets, mode=mode, include_last_offset=True),
            F.embedding_bag(ids.view(8, 5), table, mode=mode),
        ]

    ids = torch.cat([torch.tensor([2]), torch.randint(30, (39,))])
    assert_matches_cpu(compute, ids, scattered(sample(30, 70, dtype=dtype)), OFFSETS, grad=True)


@pytest.mark.parametrize("index_dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("frozen", [False, True])
def test_weighted_bags(index_dtype, frozen):
    def compute(ids, table, offsets, weights):
        table = table.detach() if frozen else table
        options = {"mode": "sum", "per_sample_weights": weights, "padding_idx": 1}
        return F.embedding_bag(ids, table, offsets, **options)

    ids, offsets = torch.randint(6, (45,), dtype=index_dtype), OFFSETS.to(index_dtype)
    assert_matches_cpu(compute, ids, sample(6, 5), offsets, scattered(sample(45)), grad=True)


def test_bags_scale_each_row_by_its_own_frequency():
    table = torch.ones(3, 1, device="vk", requires_grad=True)
    ids = torch.tensor([[0, 0, 0, 1, 2, 2]], device="vk")
    F.embedding_bag(ids, table, mode="sum", scale_grad_by_freq=True).backward(table.new_ones(1, 1))
    torch.testing.assert_close(table.grad.cpu(), torch.ones(3, 1))


@pytest.mark.parametrize("mode", MODES)
def test_bags_without_indices(mode):
    def compute(ids, table):
        return F.embedding_bag(ids[:0], table, ids, mode=mode)

    assert_matches_cpu(compute, torch.tensor([0, 0]), sample(3, 2), grad=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("norm_type", [1, 2, 3.5])
def test_max_norm(dtype, norm_type):
    def compute(ids, table):
        return F.embedding(ids, table, max_norm=2, norm_type=norm_type), table

    assert_matches_cpu(compute, torch.randint(15, (4, 9)), scattered(sample(20, 4, dtype=dtype)))


@pytest.mark.parametrize(
    ("ids", "offsets"),
    [([0, 3], [0]), ([0, -1], [0]), ([0, 1], [1]), ([0, 1], [0, 3]), ([0, 1, 2], [0, 2, 1])],
)
def test_bad_bags(ids, offsets):
    ids, offsets = torch.tensor(ids, device="vk"), torch.tensor(offsets, device="vk")
    with pytest.raises(RuntimeError, match="indices must lie below 3, and offsets must rise"):
        F.embedding_bag(ids, torch.ones(3, 2, device="vk"), offsets).cpu()
