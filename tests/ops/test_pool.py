from functools import partial

import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

aten = torch.ops.aten
SHAPES = {2: (2, 3, 9, 8), 3: (2, 3, 5, 9, 8)}
CHANNELS_LAST = {2: torch.channels_last, 3: torch.channels_last_3d}
KINDS = {
    "max_pool": {"kernel_size": 3, "stride": 2, "padding": 1, "return_indices": True},
    "avg_pool": {"kernel_size": 3, "stride": 2, "padding": 1},
    "adaptive_max_pool": {"output_size": 4, "return_indices": True},
    "adaptive_avg_pool": {"output_size": 4},
}


def pool(kind, axes, **options):
    return partial(getattr(F, f"{kind}{axes}d"), **KINDS[kind] | options)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", KINDS)
def test_dtypes(kind, dtype):
    assert_matches_cpu(pool(kind, 2), scattered(sample(*SHAPES[2], dtype=dtype)), grad=True)


@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("kind", KINDS)
def test_layouts(kind, axes):
    def with_strides(x):
        result = pool(kind, axes)(x)
        values = result[0] if "max" in kind else result
        return result, torch.tensor(values.stride(), device=x.device)

    x = sample(*SHAPES[axes])
    last = x.contiguous(memory_format=CHANNELS_LAST[axes])
    for layout in x, last, scattered(x), x[0], last[0], x[:0]:
        assert_matches_cpu(with_strides, layout, grad=True)


@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("max_pool", {"dilation": 2}),
        ("max_pool", {"kernel_size": 2, "dilation": (2, 4, 3), "stride": (1, 2, 2)}),
        ("max_pool", {"kernel_size": 2, "stride": 3}),
        ("max_pool", {"kernel_size": (2, 3, 4), "stride": (1, 3, 2), "padding": (1, 0, 2)}),
        ("avg_pool", {"kernel_size": (2, 3, 4), "stride": (1, 3, 3), "padding": (1, 0, 2)}),
        ("avg_pool", {"count_include_pad": False}),
        ("avg_pool", {"divisor_override": -3}),
        ("avg_pool", {"stride": (), "padding": 0}),
    ],
)
def test_sliding_windows(kind, options, ceil_mode, axes):
    options = {k: v[-axes:] if isinstance(v, tuple) else v for k, v in options.items()}
    function = pool(kind, axes, ceil_mode=ceil_mode, **options)
    assert_matches_cpu(function, sample(*SHAPES[axes]), grad=True)


@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("size", [(1, 1, 2), (3, 7, 5), (11, 20, 9)])
@pytest.mark.parametrize("kind", ["adaptive_max_pool", "adaptive_avg_pool"])
def test_adaptive_windows(kind, size, axes):
    function = pool(kind, axes, output_size=size[-axes:])
    assert_matches_cpu(function, sample(*SHAPES[axes]), grad=True)


def test_adaptive_positions_whose_products_pass_32_bits():
    function = pool("adaptive_avg_pool", 2, output_size=(1, 50_001))
    assert_matches_cpu(function, sample(1, 1, 70_000), grad=True)


@pytest.mark.parametrize("kind", KINDS)
def test_ties_and_non_finite_values(kind):
    values = torch.tensor([0, 1, -torch.inf, -torch.inf, torch.nan])
    x = values[torch.randint(5, SHAPES[2])]
    x[0, 0] = -torch.inf
    assert_matches_cpu(pool(kind, 2), x, grad=True)


@pytest.mark.parametrize(
    ("kind", "axes", "options"),
    [
        ("max_pool", 2, {"kernel_size": (5, 4), "dilation": 2, "padding": 2}),
        ("avg_pool", 3, {"kernel_size": 5, "count_include_pad": False, "ceil_mode": True}),
        ("adaptive_max_pool", 3, {"output_size": 1}),
        ("adaptive_avg_pool", 2, {"output_size": (2, 1)}),
    ],
)
def test_teams_share_large_windows(kind, axes, options, as_gpu):
    as_gpu(pool_inputs_per_thread=1)
    x = sample(*SHAPES[axes]).round()
    x[0, 0] = -torch.inf
    x[0, 1, ..., ::3] = torch.nan
    if axes == 2:
        x = x.contiguous(memory_format=torch.channels_last)
    assert_matches_cpu(pool(kind, axes, **options), x)


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [("max_pool", torch.int8), ("max_pool", torch.int64), ("avg_pool", torch.int64)],
)
def test_integers(kind, dtype):
    assert_matches_cpu(pool(kind, 2), sample(*SHAPES[2], dtype=dtype), exact=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.max_pool3d(x, 9),
        lambda x: F.max_pool3d(x, (2, 2)),
        lambda x: F.max_pool3d(x, 2, stride=0),
        lambda x: F.max_pool3d(x, 2, padding=2),
        lambda x: F.max_pool3d(x[0], 2),
        lambda x: F.max_pool2d(x > 0, 2),
        lambda x: F.avg_pool2d(x.int(), 2),
        lambda x: F.avg_pool2d(x, 2, divisor_override=0),
        lambda x: F.adaptive_avg_pool2d(x[..., :0], 2),
        lambda x: aten._adaptive_avg_pool2d(x, (-1, 2)),
        lambda x: aten._adaptive_avg_pool2d_backward(x.half(), x),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(2, 3, 4, 4))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: aten._adaptive_avg_pool2d_backward(x[:1], x),
        lambda x: aten.adaptive_max_pool2d_backward(x, x, x[:1].long()),
        lambda x: aten.max_pool2d_with_indices_backward(x[:1], x, 1, 1, 0, 1, False, x[:1].long()),
    ],
)
def test_short_gradients_are_refused(call):
    with pytest.raises(RuntimeError):
        call(sample(2, 3, 4, 4).to("vk"))
