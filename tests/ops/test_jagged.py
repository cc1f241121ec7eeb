"""Jagged nested tensors: padding, and attention without it."""

import itertools

import pytest
import torch
import torch.nn.functional as F

from attention import ERROR
from parity import assert_matches_cpu, launches, sample


def jagged(values, lengths):
    offsets = torch.tensor([0, *itertools.accumulate(lengths)], device=values.device)
    return torch.nested.nested_tensor_from_jagged(values, offsets)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.bool], ids=str)
def test_to_padded_and_back(dtype):
    def function(values):
        x = jagged(values, [3, 0, 5, 1])
        padded, cut = x.to_padded_tensor(1), x.to_padded_tensor(0, (4, 2, 2, 3))
        back = torch.ops.aten._padded_dense_to_jagged_forward(padded.detach(), [x.offsets()])
        return padded, cut.detach(), back, x.amin(1).detach()

    assert_matches_cpu(function, sample(9, 2, 3, dtype=dtype), grad=dtype.is_floating_point)


def attend(query, key, value, lengths, **options):
    """The tensors are [position, head, feature]."""
    if query.device.type == "vk":
        batches = map(jagged, (query, key, value), (*lengths, lengths[1]))
        result = F.scaled_dot_product_attention(*(x.transpose(1, 2) for x in batches), **options)
        return result.transpose(1, 2).values()
    split = (
        x.transpose(0, 1).split(own, 1)
        for x, own in zip((query, key, value), (*lengths, lengths[1]), strict=True)
    )
    results = [F.scaled_dot_product_attention(*own, **options) for own in zip(*split, strict=True)]
    return torch.cat(results, 1).transpose(0, 1)


def with_gradients(inputs, upstream, *arguments, function=attend, **options):
    inputs = [x.detach().requires_grad_() for x in inputs]
    result = function(*inputs, *arguments, **options)
    return result, *torch.autograd.grad(result, inputs, upstream)


LENGTHS = [70, 1, 0, 32, 5]


@pytest.mark.parametrize(
    ("dtype", "keys", "is_causal"),
    [
        (torch.float32, LENGTHS, True),
        (torch.float32, [3, 41, 9, 64, 0], False),
        (torch.float16, [33, 2, 0, 70, 1], True),
    ],
    ids=str,
)
def test_attention_and_its_gradients(dtype, keys, is_causal):
    shapes = [(sum(LENGTHS), 4, 20), (sum(keys), 2, 20), (sum(keys), 2, 8), (sum(LENGTHS), 4, 8)]
    tensors = [sample(*shape, dtype=dtype) for shape in shapes]

    def run(move):
        *inputs, upstream = map(move, tensors)
        return with_gradients(
            inputs, upstream, (LENGTHS, keys), is_causal=is_causal, enable_gqa=True
        )

    for got, want in zip(run(torch.Tensor.vk), run(torch.Tensor.double), strict=True):
        assert (got.cpu() - want).norm() <= ERROR[dtype] * want.norm()


def test_attention_is_one_kernel():
    x = jagged(sample(40, 2, 16).vk(), [7, 33]).transpose(1, 2)
    assert launches(F.scaled_dot_product_attention, x, x, x) == ["vk::flash/forward.comp<Float>"]


def test_both_passes_drop_the_same_weights():
    """With equal scores and identities for the values, the result shows what was kept."""
    lengths, zeros = [6, 6, 6], torch.zeros(18, 1, 6, device="vk")
    value, upstream = torch.eye(6, device="vk").repeat(3, 1)[:, None], sample(18, 1, 6).vk()
    kept, *_, grad = with_gradients(
        (zeros, zeros, value), upstream, (lengths, lengths), dropout_p=0.5
    )
    kept = kept.view(3, 6, 6)
    assert 0.3 < (kept == 0).float().mean() < 0.7 and not torch.equal(kept[0], kept[1])
    torch.testing.assert_close(grad.view(3, 6, 6), kept.mT @ upstream.view(3, 6, 6))


def test_attention_in_float64_and_without_heads():
    def function(x):
        batch = jagged(x[:, 0].float(), [2, 5])
        single = attend(*[x[:, :1].float()] * 3, ([2, 5],) * 2)[:, 0]
        plain = F.scaled_dot_product_attention(batch, batch, batch).values() if x.is_vk else single
        return attend(x, x, x, ([2, 5],) * 2), plain

    assert_matches_cpu(function, sample(7, 2, 4, dtype=torch.float64), grad=True)


@pytest.mark.parametrize("lengths", [[4, 2**40], [9, -3], [1, 2]], ids=str)
def test_bad_offsets_raise(lengths):
    x = torch.ones(6, 1, 8, device="vk")
    with pytest.raises(RuntimeError, match="offsets"):
        attend(x, x, x, (lengths, lengths)).cpu()
    if sum(lengths) > 3:
        with pytest.raises(RuntimeError, match="sequence"):
            jagged(x, lengths).to_padded_tensor(0, (2, 4, 1, 8)).cpu()


def test_compiled_attention():
    def function(x):
        x = x.transpose(1, 2)
        return F.scaled_dot_product_attention(x, x, x, is_causal=True).transpose(1, 2).values()

    def run(function):
        return with_gradients([values], values, function=lambda x: function(jagged(x, [7, 13])))

    values = sample(20, 2, 8).vk()
    torch.testing.assert_close(run(torch.compile(function, fullgraph=True)), run(function))
