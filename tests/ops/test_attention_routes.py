"""Each route and tile of fused attention, reached through the tuning table."""

from functools import partial

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from attention import (
    ERROR,
    assert_accurate,
    attend,
    dropout_factors,
    operands,
    seeded_dropout,
    with_gradients,
)
from parity import assert_matches_cpu, launches, sample

slow = partial(pytest.param, marks=pytest.mark.slow)
causal = partial(attend, is_causal=True)


@pytest.fixture
def tune():
    def change(units=16, **entries):
        changes = {f"attention_{name}": value for name, value in entries.items()}
        torch.ops.torch_vk.set_tuning(changes | {"compute_units": units})

    yield change
    torch.ops.torch_vk.set_tuning({})


def kernels(function, *arguments):
    names = launches(function, *(t.vk() for t in arguments))
    return [name.split("/")[-1].split(".")[0] for name in names]


def assert_forward_accurate(function, *arguments):
    got = function(*(t.vk() for t in arguments)).cpu()
    want = function(*(t.double() if t.is_floating_point() else t for t in arguments))
    assert (got - want).norm() <= ERROR[got.dtype] * want.norm()


@pytest.mark.parametrize(
    ("dtype", "features", "heads", "queries"),
    [
        (torch.float32, (20, 12), (3, 1), 2),
        (torch.float16, (64, 72), (2, 2), 1),
        (torch.bfloat16, (13, 13), (8, 2), 1),
        slow(torch.float32, (512, 512), (4, 2), 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("keys", [3, 700])
def test_decoding(keys, dtype, features, heads, queries, tune):
    tune(decoding_queries=2, decoding_queries_beside_mma=2, unsplit_steps=2)
    inputs = operands(queries, keys, *features, dtype, heads)
    assert_forward_accurate(attend, *inputs)
    if keys == 3:
        assert_forward_accurate(causal, *inputs)
    routed = [name for name in kernels(attend, *inputs) if name != "elementwise"]
    assert routed == (["decode", "merge"] if keys > 3 else ["decode"])


@pytest.mark.parametrize(("unsplit_steps", "route"), [(1, ["decode", "merge"]), (99, ["decode"])])
def test_decoding_with_masks(unsplit_steps, route, tune):
    tune(unsplit_steps=unsplit_steps)
    inputs = operands(1, 300, heads=(4, 2))
    allowed = sample(2, 4, 1, 300, dtype=torch.bool)
    allowed[0, ..., 170:] = allowed[1, ..., :250] = allowed[1, 2] = False
    assert_forward_accurate(attend, *inputs, allowed)
    assert kernels(attend, *inputs, allowed) == route
    lowest = torch.zeros(2, 1, 1, 300)
    lowest[0] = lowest[1, ..., 40:] = torch.finfo(torch.float32).min
    assert_matches_cpu(attend, *inputs, lowest)


@pytest.mark.parametrize("special", [torch.nan, torch.inf])
def test_decoding_special_values(special, tune):
    tune(unsplit_steps=1)
    for which in range(3):
        inputs = operands(1, 300, heads=(4, 2))
        inputs[which][1, 0, -1, 2] = special
        with sdpa_kernel(SDPBackend.MATH):
            assert_matches_cpu(attend, *inputs)


@pytest.mark.parametrize("dtype", [torch.float32, slow(torch.float16)], ids=str)
def test_tiles_split_a_long_sequence(dtype, tune):
    tune(unsplit_steps=1, plain_loop=1)
    inputs = operands(20, 270, dtype=dtype, heads=(2, 1))
    assert_forward_accurate(attend, *inputs)
    assert kernels(attend, *inputs) == ["forward", "merge"]
    inputs = operands(170, 45, 32, 24, dtype=dtype, heads=(3, 1))
    assert_accurate(inputs, None, causal, causal)
    assert (
        kernels(lambda *x: with_gradients(causal, x, x[0][..., :24]), *inputs)[-1] == "sum_chunks"
    )


def window(queries, keys, before, after):
    distance = torch.arange(queries)[:, None] - torch.arange(keys)
    return (distance <= before) & (distance >= -after)


@pytest.mark.parametrize(
    ("keys", "dtype"), [(200, torch.float16), slow(199, torch.float32), slow(200, torch.bfloat16)]
)
def test_masks_skip_tiles(keys, dtype, tune):
    tune(span_min_scores=0, plain_loop=1)
    inputs = operands(150, keys, 16, dtype=dtype, heads=(2, 1))
    holed = window(150, keys, 150, 200)
    holed[:, 100] = holed[70] = False
    by_head = torch.stack([window(150, keys, 5, 0), window(150, keys, -90, 200)])[None]
    padding = torch.arange(keys) < torch.tensor([0, 131]).view(2, 1, 1, 1)
    for mask in window(150, keys, 70, 45), holed, by_head, padding:
        assert_accurate(inputs, mask)
    inputs[1][:, :, 192:] = torch.nan
    assert attend(*(t.vk() for t in inputs), padding.vk()).isfinite().all()


@pytest.mark.parametrize(
    ("features", "dtype"),
    [
        slow((72, 40), torch.float16),
        ((40, 72), torch.float32),
        slow((512, 512), torch.float16),
        slow((300, 160), torch.float32),
    ],
    ids=str,
)
def test_wide_heads_are_summed_in_slices(features, dtype, tune):
    tune(slice_features=32 if max(features) < 100 else 128)
    assert_accurate(operands(40, 50, *features, dtype, heads=(2, 1)), None, causal, causal)


@pytest.mark.parametrize(
    ("dtype", "entries"),
    [
        (torch.float16, {"scores_in_registers": 1, "subgroups": 2}),
        slow(torch.float16, {"scores_in_registers": 0, "row_blocks": 2, "stages": 2}),
        slow(torch.float16, {"scores_in_registers": 1, "row_blocks": 2, "tile_blocks": 8}),
        slow(torch.float16, {"scores_in_registers": 0, "subgroups": 8, "tile_blocks": 1}),
        slow(torch.float32, {"fma_rows": 64, "fma_tile": 64}),
    ],
    ids=str,
)
def test_tiles_with_a_mask_and_dropout(dtype, entries, tune):
    kept = dropout_factors(75, 67, heads=(2, 1)) != 0
    allowed = window(75, 67, 50, 20)

    def reference(query, key, value, _):
        scores = (query @ key.mT / 24**0.5).masked_fill(~allowed, -torch.inf)
        return (scores.softmax(-1) * kept / 0.75) @ value

    tune(units=1, brief_length=0, registers=9999, **entries)
    inputs = operands(75, 67, 24, dtype=dtype, heads=(2, 1))
    assert_accurate(inputs, allowed, seeded_dropout, reference)


@pytest.mark.parametrize("scale", [slow(0.0), slow(-0.3), 0.3])
def test_maxima_that_keep_growing_in_registers(scale, tune):
    tune(scores_in_registers=1)
    query, key, value = operands(20, 130, 8, dtype=torch.float16)
    key *= torch.linspace(0.1, 20, 130)[:, None]
    assert_forward_accurate(partial(attend, scale=scale), query, key, value)
