from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from attention import (
    assert_accurate,
    attend,
    dropout_factors,
    operands,
    seeded_dropout,
    with_gradients,
)
from parity import (
    TOLERANCE,
    assert_matches_cpu,
    assert_raises_like_cpu,
    launches,
    sample,
    scattered,
)

slow = partial(pytest.param, marks=pytest.mark.slow)
DTYPES = [torch.float32, torch.float16, slow(torch.bfloat16)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("causal", [False, True])
def test_lengths_around_the_tiles(causal, dtype):
    function = partial(attend, is_causal=causal)
    for lengths in (1, 1), (1, 70), (64, 128), (131, 131), (150, 33), (33, 150):
        assert_accurate(operands(*lengths, dtype=dtype), None, function, function)


@pytest.mark.parametrize(
    ("features", "dtype"),
    [
        *((features, dtype) for features in [(3, 5), (24, 8)] for dtype in DTYPES[:2]),
        slow((64, 64), torch.float32),
        slow((64, 64), torch.bfloat16),
        slow((40, 128), torch.float32),
        slow((100, 72), torch.float16),
    ],
    ids=str,
)
def test_head_sizes_and_shared_heads(features, dtype):
    function = partial(attend, is_causal=True, scale=0.15)
    assert_accurate(operands(70, 90, *features, dtype, heads=(9, 3)), None, function, function)


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "dtype"), [(71, torch.float32), (72, torch.bfloat16)])
def test_masks(keys, dtype):
    inputs = operands(40, keys, dtype=dtype, heads=(4, 2))
    allowed = sample(2, 1, 40, keys, dtype=torch.bool)
    allowed[0, 0, 1] = False
    allowed[1, 0, 2, :-3] = False
    assert_accurate(inputs, allowed)
    for shape in (40, keys), (2, 1, 1, keys), (1, 4, 40, 1):
        assert_accurate(inputs, sample(*shape, dtype=dtype))
    assert_accurate(inputs, sample(keys, 40, dtype=dtype).T)
    assert_matches_cpu(partial(attend, is_causal=True), *inputs, allowed, grad=True)


def test_a_float32_mask_on_16_bit_operands():
    assert_matches_cpu(attend, *operands(40, 72, dtype=torch.float16), sample(40, 72))


def test_a_hidden_row_gives_zeros_but_the_lowest_number_gives_the_mean():
    mask = torch.zeros(5, 71)
    mask[1] = mask[2, :50] = torch.finfo(torch.float32).min
    mask[3] = mask[4, :50] = -torch.inf
    assert_matches_cpu(attend, *operands(5, 71), mask)


@pytest.mark.parametrize("dtype", DTYPES)
def test_large_scores_and_special_values(dtype):
    query, key, value = operands(40, 70, dtype=dtype)
    assert_matches_cpu(partial(attend, scale=0.25), (query * 8).round(), (key * 8).round(), value)
    for which, special in (0, torch.nan), (1, torch.nan), (1, torch.inf), (2, torch.nan):
        inputs = [query.clone(), key.clone(), value.clone()]
        inputs[which][1, 0, 37, 2] = special
        with sdpa_kernel(SDPBackend.MATH):
            assert_matches_cpu(attend, *inputs, grad=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_layouts(dtype):
    query, key, value = operands(20, 37, dtype=dtype)
    assert_matches_cpu(attend, scattered(query), scattered(key), scattered(value), grad=True)
    assert_matches_cpu(lambda q, k: attend(q, *[k.expand_as(key)] * 2), query, key[:1], grad=True)


@pytest.mark.parametrize("order", [(1, 2, 0, 3), (0, 2, 1, 3)])
def test_heads_of_one_projection_need_no_copies(order):
    def step(projection, upstream):
        heads = [t.permute(order).requires_grad_() for t in projection.unbind(2)]
        result = attend(*heads, is_causal=True)
        return result, *torch.autograd.grad(result, heads, upstream.permute(order))

    inputs = sample(19, 17, 3, 2, 32), sample(19, 17, 2, 32)
    assert_matches_cpu(step, *inputs)
    projection, upstream = (t.to("vk") for t in inputs)
    assert all(t.stride() == upstream.permute(order).stride() for t in step(projection, upstream))
    kernels = [f"vk::flash/{k}.comp<Float>" for k in ("forward", "grad_query", "grad_key_value")]
    assert launches(step, projection, upstream) == kernels


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_long_sequences_take_linear_memory_and_repeat_exactly(dtype):
    inputs = [sample(1, 1, 640, 64, dtype=dtype) for _ in range(3)]
    causal = partial(F.scaled_dot_product_attention, is_causal=True)
    assert_accurate(inputs, None, causal, causal)
    inputs = [t.to("vk") for t in inputs]
    torch.vk.reset_peak_memory_stats()
    before = torch.vk.memory_allocated()
    first = with_gradients(causal, inputs, inputs[0])
    assert torch.vk.max_memory_allocated() - before < 5 * inputs[0].nbytes
    assert all(map(torch.equal, first, with_gradients(causal, inputs, inputs[0])))


@pytest.mark.slow
def test_dropout_drops_the_same_weights_in_both_passes():
    factors = dropout_factors(75, 31, heads=(4, 2))
    kept = factors != 0
    torch.testing.assert_close(factors.float(), kept / 0.75)
    assert abs(kept.double().mean() - 0.75) < 0.015
    for dim in range(4):
        assert abs(kept.diff(dim=dim).double().mean() - 2 * 0.25 * 0.75) < 0.02

    def reference(query, key, value, _):
        key, value = (t.repeat_interleave(2, 1) for t in (key, value))
        return ((query @ key.mT / 32**0.5).softmax(-1) * kept / 0.75) @ value

    assert_accurate(
        operands(75, 31, dtype=torch.float16, heads=(4, 2)), None, seeded_dropout, reference
    )


def test_dropout_advances_the_generator_and_can_drop_everything():
    inputs = [t.to("vk") for t in operands(9, 9)]
    assert not torch.equal(attend(*inputs, dropout_p=0.5), attend(*inputs, dropout_p=0.5))
    assert not attend(*inputs, dropout_p=1).any()


def test_second_derivatives():
    allowed = sample(5, 7, dtype=torch.bool)
    allowed[3] = False

    def gradients(mask, *inputs):
        with sdpa_kernel(SDPBackend.MATH):
            result = attend(*inputs, mask, is_causal=mask is None)
        return torch.autograd.grad(result.pow(3).sum(), inputs, create_graph=True)

    for mask in None, allowed:
        assert_matches_cpu(gradients, mask, *operands(5, 7, 8, 4, heads=(4, 2)), grad=True)


def test_a_differentiable_backward_pass_drops_the_same_weights():
    inputs = [t.to("vk").requires_grad_() for t in operands(9, 7)]
    loss = seeded_dropout(*inputs).square().sum()
    fused = torch.autograd.grad(loss, inputs, retain_graph=True)
    composed = torch.autograd.grad(loss, inputs, create_graph=True)
    tolerance = TOLERANCE[torch.float32]
    torch.testing.assert_close(composed, fused, rtol=tolerance, atol=tolerance)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_transforms():
    def transformed(query, key, value):
        function = partial(F.scaled_dot_product_attention, key=key, value=value)
        with torch.autograd.forward_ad.dual_level():
            dual = function(torch.autograd.forward_ad.make_dual(query, query.flip(0)))
            tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
        mapped = torch.vmap(function)(torch.stack([query, -query]))
        return tangent, mapped, torch.func.jacrev(function)(query)

    def jacobian(query, key, value):
        return torch.autograd.functional.jacobian(
            lambda q: attend(q, key, value), query, vectorize=True
        )

    with sdpa_kernel([SDPBackend.MATH, SDPBackend.OVERRIDEABLE]):
        assert_matches_cpu(transformed, *(sample(1, 1, 24, 4) for _ in range(3)))
        assert_matches_cpu(jacobian, *operands(3, 4, 4))


def test_the_choice_of_backend(as_gpu):
    as_gpu(attention_counts_launches=0, unroll_matrix_loops=0)

    def fuses(*arguments):
        return any("flash" in name for name in launches(F.scaled_dot_product_attention, *arguments))

    inputs = [t.to("vk") for t in operands(64, 64)]
    assert fuses(*inputs)
    assert not fuses(*inputs, torch.zeros(64, 64, device="vk", requires_grad=True))
    assert not fuses(*(t.to("vk") for t in operands(3, 5000)))
    with sdpa_kernel(SDPBackend.MATH):
        assert not fuses(*inputs)
    wide = [t.to("vk") for t in operands(4, 4, 520)]
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        assert fuses(*inputs)
        assert not fuses(*wide)
    with pytest.raises(RuntimeError, match="No viable backend"):
        attend(*wide)


def test_an_encoder_layer_is_fused_in_both_modes():
    layer = torch.nn.TransformerEncoderLayer(64, 2, 16, dropout=0, batch_first=True)
    torch.nn.init.normal_(layer.self_attn.in_proj_bias)
    x = sample(2, 64, 64)
    expected = layer(x)
    layer.to("vk")
    for training in True, False:
        with torch.no_grad():
            assert "vk::flash/forward.comp<Float>" in launches(layer.train(training), x.to("vk"))
            torch.testing.assert_close(layer(x.to("vk")).cpu(), expected)


def test_bad_calls_raise():
    query, key, value = operands(5, 7, heads=(4, 2))
    composed = partial(F.scaled_dot_product_attention, enable_gqa=True)
    assert_raises_like_cpu(F.scaled_dot_product_attention, query, key, value)
    assert_raises_like_cpu(composed, query, key[..., :8], value)
    assert_raises_like_cpu(composed, query, key, value, sample(5, 6))
    assert_raises_like_cpu(partial(composed, dropout_p=1.5), query, key, value)
    fused = torch.ops.aten._scaled_dot_product_fused_attention_overrideable
    with pytest.raises(RuntimeError, match="does not take"):
        fused(query.to("vk"), key.to("vk"), value[:, :, :3].to("vk"))
