import random
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

aten = torch.ops.aten
FILTERS = [("bilinear", False), ("bicubic", False), ("bilinear", True), ("bicubic", True)]
if hasattr(aten, "_upsample_lanczos2d_aa"):
    FILTERS.append(("lanczos", True))
MODES = [
    *((axes, mode, False) for axes in (1, 2, 3) for mode in ("nearest", "nearest-exact")),
    (1, "linear", False),
    (3, "trilinear", False),
    *((2, *choice) for choice in FILTERS),
]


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
    assert_matches_cpu(resize, last, grad=True)
    assert resize(last.to("vk")).stride() == resize(last).stride()


def test_extreme_ratios():
    shrink = partial(F.interpolate, size=2, mode="bicubic", antialias=True)
    assert_matches_cpu(shrink, sample(1, 2, 200, 150), grad=True)
    assert_matches_cpu(
        partial(F.interpolate, size=99, mode="bilinear"), sample(1, 2, 1, 2), grad=True
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.interpolate(x, size=0),
        lambda x: F.interpolate(x.long(), size=3),
        lambda x: F.interpolate(x[0].byte(), size=3, mode="linear"),
        lambda x: aten.upsample_nearest2d_backward(x, (5, 5), x.shape),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(2, 3, 4, 4).abs())


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_breaks_ties_like_the_cpu(mode):
    def resize(x):
        sizes = range(1, 60)
        return torch.cat(
            [F.interpolate(x[..., :m], n, mode=mode) for m in (2, 6, 14) for n in sizes], 2
        )

    assert_matches_cpu(resize, sample(1, 1, 14), exact=True)
    assert_matches_cpu(resize, sample(1, 1, 14), grad=True)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_a_long_axis(mode):
    assert_matches_cpu(
        partial(F.interpolate, size=170_003, mode=mode), sample(1, 1, 99_991), grad=True
    )


@pytest.mark.parametrize("shape", [(2, 3, 90, 128), (1, 3, 9, 20, 64)], ids=str)
def test_a_last_axis_that_keeps_its_size(shape):
    size = [2 * n - 3 for n in shape[2:-1]] + [shape[-1]]
    mode = "bilinear" if len(shape) == 4 else "trilinear"
    assert_matches_cpu(partial(F.interpolate, size=size, mode=mode), sample(*shape), grad=True)
