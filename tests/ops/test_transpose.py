"""Copies that change which dimension is the fastest."""

import pytest
import torch

from parity import assert_matches_cpu, launches, sample


@pytest.fixture(autouse=True)
def as_gpu():
    torch.ops.torch_vk.set_tuning({"min_vectorized_elements": 0}, software=False)
    yield
    torch.ops.torch_vk.set_tuning({})


@pytest.mark.parametrize(
    ("source", "target"),
    [(torch.float16, torch.float16), (torch.float32, torch.bfloat16), (torch.uint8, torch.uint8)],
    ids=str,
)
@pytest.mark.parametrize("shape", [(3, 16, 88), (12, 20), (2, 24, 9), (2, 40, 3)], ids=str)
def test_aligned_blocks(shape, source, target):
    def copy(x):
        return x.mT.to(target, memory_format=torch.contiguous_format, copy=True)

    values = sample(*shape, dtype=source)
    assert_matches_cpu(copy, values, exact=True)
    assert "transpose_blocks" in launches(copy, values.vk())[0]


@pytest.mark.parametrize(
    "view",
    [lambda x: x[:, 4:20], lambda x: x[:, 1:17], lambda x: x[:, :9], torch._neg_view],
    ids=["with gaps", "unaligned", "short with gaps", "negated"],
)
def test_views(view):
    def copy(x):
        return view(x).T.clone(memory_format=torch.contiguous_format)

    assert_matches_cpu(copy, sample(16, 24, dtype=torch.float16), exact=True)
