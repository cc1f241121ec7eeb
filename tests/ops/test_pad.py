from functools import partial
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, INTEGERS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

aten = torch.ops.aten
EDGES = ["reflect", "replicate"]


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize(
    "padding", [(3, 1), (-2, 4), (4, -5), (-6, 4), (0, 0, 2, 3), (2, -1, 0, 3), (1, 2, 3, 0, 2, 2)]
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
    image = sample(2, 4, 3, 1).contiguous(memory_format=torch.channels_last)
    pad = partial(F.pad, pad=(40, 30, 20, 9), mode="replicate")
    assert_matches_cpu(pad, image, grad=True)
    assert pad(image.to("vk")).stride() == pad(image).stride()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.pad(x, (4, 0, 0, 0), "reflect"),
        lambda x: F.pad(x, (-3, -3, 0, 0), "reflect"),
        lambda x: F.pad(x > 0, (1, 1, 1, 1), "replicate"),
        lambda x: aten.reflection_pad2d(x, (1, 1, 1)),
        lambda x: aten.replication_pad2d_backward(x, x, (1, 1, 1, 1)),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(2, 3, 4, 4))
