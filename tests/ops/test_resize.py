import random
from functools import partial
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, INTEGERS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

aten = torch.ops.aten
EDGES = ["reflect", "replicate"]
FILTERS = [("bilinear", False), ("bicubic", False), ("bilinear", True), ("bicubic", True)]
if hasattr(aten, "_upsample_lanczos2d_aa"):
    FILTERS.append(("lanczos", True))
MODES = [
    *((axes, mode, False) for axes in (1, 2, 3) for mode in ("nearest", "nearest-exact")),
    (1, "linear", False),
    (3, "trilinear", False),
    *((2, *choice) for choice in FILTERS),
]


def with_strides(function):
    def call(x):
        result = function(x)
        return result, torch.tensor(result.stride(), device=x.device)

    return call


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize(
    "padding", [(3, 1), (-2, 4), (4, -5), (0, 0, 2, 3), (2, -1, 0, 3), (1, 2, 3, 0, 2, 2)]
)
def test_padding(edge, padding):
    pad = partial(F.pad, pad=padding, mode=edge)
    x = sample(2, 3, *(3, 4, 5)[-len(padding) // 2 :])
    for layout in scattered(x), x[0], x[:0]:
        assert_matches_cpu(pad, layout, grad=True)


@pytest.mark.parametrize("edge", EDGES)
def test_padding_keeps_every_bit(edge):
    pad = partial(F.pad, pad=(2, 1), mode=edge)
    special = torch.tensor([[-0.0, nan, 1e-42, -inf]])
    assert_matches_cpu(lambda x: pad(x).view(torch.int32), special)
    assert_matches_cpu(pad, torch.tensor([[2**62 + 1, -3, 5]]))
    for dtype in *INTEGERS, *FLOATS:
        assert_matches_cpu(pad, sample(2, 4, dtype=dtype), exact=True)


def test_complex_padding():
    def pad(parts):
        return torch.view_as_real(F.pad(torch.view_as_complex(parts), (1, 2), "reflect"))

    assert_matches_cpu(pad, sample(2, 4, 2), grad=True)


def test_padding_wider_than_the_image():
    image = sample(2, 4, 3, 2).contiguous(memory_format=torch.channels_last)
    pad = partial(F.pad, pad=(40, 30, 20, 9), mode="replicate")
    assert_matches_cpu(with_strides(pad), image, grad=True)


def random_resizes(axes, mode, count):
    """Yields an input's size, and options for it."""
    choices = random.Random(0)
    for _ in range(count):
        size = [choices.randint(4, (300, 90, 12)[axes - 1]) for _ in range(axes)]
        if choices.random() < 0.5:
            options = {
                "size": [choices.choice([n, 2 * n, choices.randint(2, 3 * n)]) for n in size]
            }
        else:
            options = {"scale_factor": [choices.choice([0.5, 0.7, 1.01, 2.01, 3]) for _ in size]}
        if "nearest" not in mode and mode != "lanczos":
            options["align_corners"] = choices.random() < 0.3
        yield size, options


@pytest.mark.parametrize(("axes", "mode", "antialias"), MODES)
def test_interpolation(axes, mode, antialias):
    for size, options in random_resizes(axes, mode, 12):
        resize = partial(F.interpolate, mode=mode, antialias=antialias, **options)
        assert_matches_cpu(resize, scattered(sample(1, 2, *size)), grad=True)


@pytest.mark.parametrize(("mode", "antialias"), [("nearest", False), *FILTERS])
def test_uint8_images_match_exactly(mode, antialias):
    for size, options in random_resizes(2, mode, 20):
        resize = partial(F.interpolate, mode=mode, antialias=antialias, **options)
        assert_matches_cpu(resize, torch.randint(256, (1, 3, *size), dtype=torch.uint8))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_interpolation_dtypes_and_layouts(mode, dtype):
    resize = partial(F.interpolate, size=(7, 4), mode=mode)
    image = sample(2, 4, 5, 6, dtype=dtype)
    assert_matches_cpu(resize, image[:0], grad=True)
    last = image.contiguous(memory_format=torch.channels_last)
    assert_matches_cpu(with_strides(resize), last, grad=True)


def test_extreme_ratios():
    shrink = partial(F.interpolate, size=2, mode="bicubic", antialias=True)
    assert_matches_cpu(shrink, sample(1, 2, 200, 150), grad=True)
    assert_matches_cpu(
        partial(F.interpolate, size=99, mode="bilinear"), sample(1, 2, 1, 2), grad=True
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.pad(x, (4, 0, 0, 0), "reflect"),
        lambda x: F.pad(x, (-3, -3, 0, 0), "reflect"),
        lambda x: F.pad(x > 0, (1, 1, 1, 1), "replicate"),
        lambda x: aten.reflection_pad2d(x, (1, 1, 1)),
        lambda x: aten.replication_pad2d_backward(x, x, (1, 1, 1, 1)),
        lambda x: F.interpolate(x, size=0),
        lambda x: F.interpolate(x.long(), size=3),
        lambda x: F.interpolate(x[0].byte(), size=3, mode="linear"),
        lambda x: aten.upsample_nearest2d_backward(x, (5, 5), x.shape),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(2, 3, 4, 4).abs())
