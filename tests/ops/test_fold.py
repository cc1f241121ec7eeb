from functools import partial

import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

aten = torch.ops.aten


@pytest.mark.parametrize(
    "options",
    [
        {"kernel_size": 3},
        {"kernel_size": (2, 3), "stride": (3, 2), "padding": (0, 2)},
        {"kernel_size": (3, 2), "stride": 2, "padding": 3, "dilation": (2, 3)},
        {"kernel_size": (3, 2), "stride": (6, 2), "padding": 4, "dilation": (4, 6)},
    ],
)
def test_unfold_and_fold(options):
    def there_and_back(image):
        columns = F.unfold(image, **options)
        return columns, F.fold(columns.mT.contiguous().mT, image.shape[-2:], **options)

    image = sample(2, 3, 17, 9)
    for layout in scattered(image), image[0], image[:0], image.half(), image.double():
        assert_matches_cpu(there_and_back, layout, grad=True)
    assert_matches_cpu(there_and_back, image > 1)
    parts = sample(1, 2, 7, 9, 2)
    assert_matches_cpu(
        lambda x: torch.view_as_real(there_and_back(torch.view_as_complex(x))[1]), parts, grad=True
    )


def test_unfold_makes_a_copy():
    image = sample(1, 2, 3, 3).to("vk")
    assert F.unfold(image, 1).data_ptr() != image.data_ptr()


@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((), (0, 1, 1)),
        ((), (0, 0, 1)),
        ((700,), (0, 9, 2)),
        ((70_000,), (0, 69_990, 3)),
        ((3, 11, 4), (1, 2, 4)),
        ((0, 5), (-1, 2, 1)),
    ],
)
def test_gradient_of_tensor_unfold(shape, window):
    assert_matches_cpu(lambda x: x.unfold(*window), sample(*shape), grad=True)


@pytest.mark.parametrize(
    "shuffle",
    [
        partial(F.channel_shuffle, groups=2),
        partial(F.pixel_shuffle, upscale_factor=2),
        partial(F.pixel_unshuffle, downscale_factor=2),
    ],
)
def test_shuffles(shuffle):
    x = sample(2, 8, 4, 6)
    for layout in x, scattered(x), x.contiguous(memory_format=torch.channels_last):
        assert_matches_cpu(shuffle, layout, grad=True, exact=True)


def test_native_channel_shuffle_of_a_transposed_image():
    assert_matches_cpu(torch.native_channel_shuffle, sample(2, 6, 3, 4).mT, 2, exact=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_unpooling(axes, dtype):
    def pool_and_unpool(x):
        values, indices = getattr(F, f"max_pool{axes}d")(x, 2, return_indices=True)
        return getattr(F, f"max_unpool{axes}d")(values, indices, 2)

    x = sample(2, 4, *(4, 6, 8)[:axes], dtype=dtype)
    for layout in scattered(x), x[0], x[:0]:
        assert_matches_cpu(pool_and_unpool, layout, grad=True, exact=True)


def test_the_last_of_equal_indices_wins():
    x = sample(2, 4, 30, 30).contiguous(memory_format=torch.channels_last)
    indices = torch.randint(12, x.shape)
    assert_matches_cpu(aten.max_unpool2d, x, scattered(indices), (3, 5), exact=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("axes", [2, 3])
def test_fractional_pooling(axes, dtype):
    def pool(x, samples):
        operator = getattr(aten, f"fractional_max_pool{axes}d")
        return operator(x, (2, 3, 2)[-axes:], (3, 7, 9)[-axes:], samples.detach())

    x = sample(2, 3, *(7, 12, 20)[-axes:], dtype=dtype)
    x[0, 0, ..., 3] = torch.nan
    samples = (0.95 * torch.rand(2, 3, axes)).to(dtype)
    for layout in scattered(x), x[1], x[:0]:
        assert_matches_cpu(pool, layout, scattered(samples), grad=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.unfold(x, 5),
        lambda x: F.unfold(x, 2, stride=0),
        lambda x: F.fold(x[0], (5, 5), 2),
        lambda x: F.channel_shuffle(x, 2),
        lambda x: aten.max_unpool2d(x, x.long() * 0 + 9, (3, 3)),
        lambda x: aten.max_unpool2d(x, x.long() * 0 - 1, (3, 3)),
        lambda x: aten.max_unpool2d(x, x.int(), (3, 3)),
        lambda x: aten.max_unpool2d(x, x[0].long(), (3, 3)),
        lambda x: aten.fractional_max_pool2d(x, (2, 2), (3, 3), x.new_zeros(1, 3, 2)),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, sample(2, 3, 4, 4))


def test_a_wild_random_sample_raises():
    x = sample(1, 1, 8, 8).to("vk")
    with pytest.raises(RuntimeError, match="random sample"):
        aten.fractional_max_pool2d(x, (2, 2), (3, 3), x.new_full((1, 1, 2), torch.nan))[0].cpu()
