from itertools import accumulate

import pytest
import torch

from parity import assert_matches_cpu, assert_raises_like_cpu, launches, sample, scattered

AXES = ["rows", "columns", "depth"]
slow = pytest.mark.slow


def ends_of(lengths):
    return torch.tensor(list(accumulate(lengths)), dtype=torch.int32)


def operands(axis, groups, extent, dtype=torch.float32, sizes=(24, 40)):
    first, second = sizes
    shapes = {
        "rows": [(extent, second), (groups, second, first)],
        "columns": [(groups, first, second), (second, extent)],
        "depth": [(first, extent), (extent, second)],
    }
    return [sample(*shape, dtype=dtype) for shape in shapes[axis]]


def grouped_mm(left, right, ends):
    """On the CPU it is composed, since that takes only aligned strides and leaves a tail unset."""
    if left.is_vk:
        return torch._grouped_mm(left, right, ends)
    parts = [slice(*pair) for pair in zip([0, *ends.tolist()], ends.tolist(), strict=False)]
    if left.dim() == right.dim():
        return torch.stack([left[:, part] @ right[part] for part in parts])
    if left.dim() == 3:
        return grouped_mm(right.T, left.mT, ends).T
    tail = left.new_zeros(len(left) - ends[-1], right.size(2))
    return torch.cat([*(left[part] @ w for part, w in zip(parts, right, strict=True)), tail])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("axis", AXES)
def test_results_are_the_cpus(axis, dtype):
    ends = ends_of([5, 0, 70, 1, 20])
    assert_matches_cpu(torch._grouped_mm, *operands(axis, 5, 96, dtype), ends)


@pytest.mark.parametrize("axis", AXES)
def test_gradients_of_any_strides_with_a_tail(axis):
    left, right = operands(axis, 4, 61, sizes=(19, 13))
    ends = scattered(ends_of([0, 33, 2, 17]))
    assert_matches_cpu(grouped_mm, scattered(left), scattered(right), ends, grad=True)


def test_without_offsets_it_is_a_batched_product():
    assert_matches_cpu(torch._grouped_mm, sample(3, 8, 16), sample(3, 16, 12))


@pytest.mark.parametrize("dtype", [torch.float32, pytest.param(torch.float16, marks=slow)], ids=str)
@pytest.mark.parametrize("axis", AXES)
def test_random_groups(axis, dtype):
    """From many groups in a tile to many tiles in a group."""
    for groups, longest in [(1, 200), (3, 150), (40, 3), (9, 40), (300, 2)] * 2:
        lengths = torch.randint(longest + 1, (groups,)) * (torch.rand(groups) < 0.8)
        extent = (lengths.sum().item() // 8 + 1) * 8
        arguments = *operands(axis, groups, extent, dtype), ends_of(lengths.tolist())
        assert_matches_cpu(grouped_mm, *arguments)


@pytest.mark.parametrize(("axis", "lengths"), [("rows", [3, 0, 9]), ("depth", [1, 1500])])
def test_long_sums_are_split(axis, lengths):
    sizes = (16, 2048 if axis == "rows" else 16)
    arguments = *operands(axis, len(lengths), sum(lengths) + 4, sizes=sizes), ends_of(lengths)
    torch.ops.torch_vk.set_tuning({"compute_units": 8})
    try:
        assert_matches_cpu(grouped_mm, *arguments)
        assert "split_k" in launches(grouped_mm, *(t.vk() for t in arguments))[-1]
    finally:
        torch.ops.torch_vk.set_tuning({})


@pytest.mark.parametrize("axis", AXES)
def test_nan_stays_in_its_group(axis):
    left, right = operands(axis, 3, 16)
    left[1, 5] = right[..., 5, 9][..., None][0] = torch.nan
    assert_matches_cpu(grouped_mm, left, right, ends_of([3, 4, 8]))


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize(
    ("groups", "extent", "sizes"), [(2, 0, (8, 8)), (2, 8, (8, 0)), (0, 8, (8, 8))]
)
def test_empty_operands_give_zeros(axis, groups, extent, sizes):
    left, right = (t.vk() for t in operands(axis, groups, extent, sizes=sizes))
    result = torch._grouped_mm(left, right, torch.zeros(groups, dtype=torch.int32, device="vk"))
    assert result.shape == (groups,) * (axis == "depth") + (left.size(-2), right.size(-1))
    assert not result.any()


def test_launches_do_not_grow_with_the_groups():
    arguments = [t.vk() for t in (*operands("rows", 32, 64), ends_of([2] * 32))]
    assert len(launches(torch._grouped_mm, *arguments)) == 2


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("ends", [[9, 4, 16], [-1, 4, 16], [4, 8, 17], [2**31 - 1, -(2**31), 16]])
def test_bad_offsets_are_a_late_error(axis, ends):
    left, right = (t.vk() for t in operands(axis, 3, 16))
    result = torch._grouped_mm(left, right, torch.tensor(ends, dtype=torch.int32, device="vk"))
    with pytest.raises(RuntimeError, match="must lie between 0 and 16"):
        result.cpu()


@pytest.mark.parametrize(
    "call",
    [
        lambda x, w, ends: torch._grouped_mm(x, w),
        lambda x, w, ends: torch._grouped_mm(w, w, ends),
        lambda x, w, ends: torch._grouped_mm(w, w[:1]),
        lambda x, w, ends: torch._grouped_mm(x, w, ends[:1]),
        lambda x, w, ends: torch._grouped_mm(x, w, ends.long()),
        lambda x, w, ends: torch._grouped_mm(x, w, ends[None]),
        lambda x, w, ends: torch._grouped_mm(x[0], w, ends),
        lambda x, w, ends: torch._grouped_mm(x[:, :4], w, ends),
        lambda x, w, ends: torch._grouped_mm(x, w.half(), ends),
        lambda x, w, ends: torch._grouped_mm(x.int(), w.int(), ends),
        lambda x, w, ends: torch._grouped_mm(x, w, ends, bias=x),
        lambda x, w, ends: torch._grouped_mm(x, w, ends, out_dtype=torch.float16),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(8, 8), sample(2, 8, 8), ends_of([4, 4]))
