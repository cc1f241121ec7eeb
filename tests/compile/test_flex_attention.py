"""Compiled flex attention against PyTorch's dense formulas, which eager mode runs."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import (
    AuxRequest,
    BlockMask,
    create_block_mask,
    flex_attention,
)
from torch.utils._pytree import tree_map_only

from compiling import assert_compiles
from parity import assert_matches_cpu, launches, sample

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without")


def causal(batch, head, query, key):
    return query >= key


def operands(queries, keys, dtype=torch.float32, batches=2):
    shapes = (2, 4, queries, 16), (batches, 2, keys, 16), (batches, 2, keys, 8)
    return [sample(*shape, dtype=dtype) for shape in shapes]


def is_fused(compiled, *arguments):
    arguments = tree_map_only(torch.Tensor, torch.Tensor.vk, arguments)
    return any("flash/forward" in name for name in launches(compiled, *arguments))


def test_eager_mode_matches_the_cpu():
    def function(query, key, value):
        mask = create_block_mask(causal, None, None, 9, 9, device=query.device)
        return flex_attention(
            query, key, value, lambda s, b, h, i, j: s + (j - i) / 8, mask, enable_gqa=True
        )

    assert_matches_cpu(function, *operands(9, 9))


@pytest.mark.parametrize(("dtype", "block"), [(torch.float32, 64), (torch.float16, 24)], ids=str)
def test_captured_tensors_and_blocks_with_gaps(dtype, block):
    slopes, documents = sample(4, 2).vk(), torch.arange(150, device="vk").expand(2, -1) // 100

    def is_seen(batch, head, query, key):
        near = (query - key).abs() < 9 + head
        return (near & (documents[batch, query] == documents[batch, key]) | (key < 2)) & (
            query != 7
        )

    def capped(score, batch, head, query, key):
        return 3 * torch.tanh(score / 3) + torch.where(query % 2 == 0, slopes[head, -1], 0) * (
            key // 50
        )

    mask = create_block_mask(is_seen, 2, 4, 141, 150, device="vk", BLOCK_SIZE=block)

    def function(*tensors):
        options = {"enable_gqa": True, "return_aux": AuxRequest(lse=True)}
        result, extra = flex_attention(*tensors, capped, mask, **options)
        return result, extra.lse

    arguments = operands(141, 150, dtype, batches=1)
    assert is_fused(assert_compiles(function, *arguments, grad=True), *arguments)


@pytest.mark.parametrize(
    "dtype", [torch.float32, pytest.param(torch.float16, marks=pytest.mark.slow)], ids=str
)
def test_runs_of_full_blocks_with_and_without_a_hole(dtype):
    def is_seen(batch, head, query, key):
        return (query >= key + 64) & ((key // 64 != 1) | (head == 1) | (batch == 0))

    mask = create_block_mask(is_seen, 2, 4, 330, 330, device="vk", BLOCK_SIZE=64)
    attend = partial(flex_attention, block_mask=mask, enable_gqa=True)
    assert_compiles(lambda *tensors: attend(*tensors), *operands(330, 330, dtype), grad=True)


def test_hidden_blocks_are_not_read():
    """The mask has no function, and lists the first and the last of three blocks."""
    lists = torch.tensor([[[2]]]), torch.tensor([[[[2, 0, 1]]]])
    mask = BlockMask.from_kv_blocks(
        *(x.int().vk() for x in lists), BLOCK_SIZE=64, seq_lengths=(1, 192)
    )
    query, key, value = (x.vk() for x in operands(1, 192))
    listed = [torch.cat([x[:, :, :64], x[:, :, 128:]], 2) for x in (key, value)]
    value[:, :, 64:128] = torch.nan
    compiled = torch.compile(flex_attention)
    torch.testing.assert_close(
        compiled(query, key, value, block_mask=mask, enable_gqa=True),
        F.scaled_dot_product_attention(query, *listed, enable_gqa=True),
    )
    mask.kv_indices[..., 0] = 3
    with pytest.raises(IndexError):
        compiled(query, key, value, block_mask=mask, enable_gqa=True).cpu()


def test_shapes_and_numbers_may_change_and_a_bad_index_raises():
    def function(query, key, value, table, shift):
        def biased(score, batch, head, query, key):
            return score + table[key + shift]

        return flex_attention(query, key, value, biased, enable_gqa=True)

    torch.compiler.reset()
    compiled, table = torch.compile(function, dynamic=True, fullgraph=True), sample(50).vk()
    for keys, shift in (40, 3), (33, 17):
        arguments = *(x.vk() for x in operands(keys - 9, keys)), table
        torch.testing.assert_close(compiled(*arguments, shift), function(*arguments, shift))
    assert is_fused(compiled, *arguments, 2)
    with pytest.raises(IndexError, match="index 50"):
        compiled(*arguments, 18).cpu()


@pytest.mark.parametrize("change", [torch.square, torch.lgamma], ids=["learnt", "no_code"])
def test_what_has_no_kernel_takes_the_dense_formulas(change):
    def function(query, key, value, bias):
        def biased(score, batch, head, query, key):
            return score + change(bias[head, key])

        return flex_attention(query, key, value, biased, enable_gqa=True)

    arguments = *operands(5, 7), sample(4, 7).abs() + 1
    assert is_fused(assert_compiles(function, *arguments, grad=True), *arguments) == (
        change is torch.square
    )


def test_operators_that_take_functions_run_under_autocast():
    x = sample(1, 1, 4, 16).vk()
    with torch.autocast("vk", torch.bfloat16):
        assert flex_attention(x, x, x).dtype == torch.bfloat16
        assert torch.equal(torch.cond(x.abs().sum() > 0, torch.sin, torch.cos, (x,)), x.sin())
