import copy
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
PADDING = torch.arange(5) >= torch.tensor([4, 2, 3])[:, None]
CAUSAL = torch.ones(5, 5, dtype=torch.bool).triu(1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_scaled_dot_product_attention(dtype):
    q, k, v = (
        scattered(sample(2, heads, n, 8, dtype=dtype)) for heads, n in [(4, 5), (2, 7), (2, 7)]
    )
    attend = partial(F.scaled_dot_product_attention, enable_gqa=True)
    allowed = sample(2, 1, 5, 7, dtype=torch.bool)
    allowed[0, 0, 1] = False
    assert_matches_cpu(attend, q, k, v, allowed, grad=True)
    assert_matches_cpu(attend, q, k, v, sample(5, 7, dtype=dtype), grad=True)
    assert_matches_cpu(partial(attend, is_causal=True, scale=0.2), q, k, v, grad=True)


def test_a_mask_together_with_is_causal():
    attend = partial(F.scaled_dot_product_attention, is_causal=True)
    inputs = [sample(2, 2, length, 4) for length in (3, 5, 5)]
    allowed = torch.tensor([[True, False, True, True, True]])
    assert_matches_cpu(attend, *inputs, allowed, grad=True)
    assert_matches_cpu(torch.inference_mode()(attend), *inputs, sample(3, 5))


def in_eval_mode(module, mode=torch.no_grad, **options):
    def call(x, masks):
        on_device = copy.deepcopy(module).to(x.device).eval()
        inputs = [x] * (3 if isinstance(module, nn.MultiheadAttention) else 1)
        with mode():
            results = on_device(*inputs, **masks, **options)
        return [t for t in results if t is not None] if isinstance(results, tuple) else results

    return call


def encoder_layer(**options):
    return nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **options)


@pytest.mark.parametrize("masks", [{}, {"key_padding_mask": PADDING}, {"attn_mask": CAUSAL}])
@pytest.mark.parametrize("options", [{}, {"average_attn_weights": False}, {"need_weights": False}])
def test_multi_head_attention(masks, options):
    module = nn.MultiheadAttention(8, 2, batch_first=True)
    nn.init.normal_(module.in_proj_bias)
    assert_matches_cpu(in_eval_mode(module, **options), scattered(sample(3, 5, 8)), masks)


@pytest.mark.parametrize("masks", [{}, {"src_key_padding_mask": PADDING, "src_mask": CAUSAL}])
@pytest.mark.parametrize("options", [{}, {"activation": "gelu", "norm_first": True}])
def test_encoder_layer(masks, options):
    assert_matches_cpu(in_eval_mode(encoder_layer(**options)), sample(3, 5, 8), masks)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_encoder_gives_zeros_at_padded_positions(dtype, mode):
    encode = in_eval_mode(nn.TransformerEncoder(encoder_layer(dtype=dtype), 2), mode)
    x = scattered(sample(3, 5, 8, dtype=dtype))
    assert not encode(x.to("vk"), {"src_key_padding_mask": PADDING.to("vk")}).cpu()[PADDING].any()
    with_gaps, with_empty = PADDING.flip(1), PADDING | torch.tensor([[False], [True], [False]])
    for padding in PADDING, with_gaps, with_empty:
        assert_matches_cpu(encode, x, {"src_key_padding_mask": padding})


def test_encoder_whose_hooks_keep_its_layers_from_fusing():
    encoder = nn.TransformerEncoder(encoder_layer(activation="gelu"), 2, nn.LayerNorm(8))
    seen = []
    encoder.layers[0].register_forward_hook(lambda _, __, out: seen.append(out.detach().cpu()))
    assert_matches_cpu(in_eval_mode(encoder), sample(3, 5, 8), {"src_key_padding_mask": PADDING})
    torch.testing.assert_close(seen[1].unbind(), seen[0].unbind())


@pytest.mark.parametrize("masks", [{}, {"src_key_padding_mask": PADDING}])
def test_encoder_under_autocast(masks):
    encode, x = in_eval_mode(nn.TransformerEncoder(encoder_layer(), 2)), sample(3, 5, 8)
    with torch.autocast("vk", dtype=torch.float16):
        actual = encode(x.to("vk"), {name: mask.to("vk") for name, mask in masks.items()})
    torch.testing.assert_close(actual.cpu(), encode(x, masks).half(), rtol=1e-2, atol=1e-2)


def test_a_mask_of_the_wrong_size_raises():
    encode = in_eval_mode(nn.TransformerEncoder(encoder_layer(), 1))
    assert_raises_like_cpu(encode, sample(3, 4, 8), {"src_key_padding_mask": PADDING})
