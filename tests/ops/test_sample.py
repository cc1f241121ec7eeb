from functools import partial
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F

from parity import TOLERANCE, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

MODES = [(2, "bilinear"), (2, "nearest"), (2, "bicubic"), (3, "bilinear"), (3, "nearest")]
PADDINGS = ["zeros", "border", "reflection"]
grid_sample = partial(F.grid_sample, align_corners=False)


def image_and_grid(axes, dtype=torch.float32):
    image = sample(2, 3, *(4, 5, 6)[-axes:], dtype=dtype)
    return image, 1.5 * sample(2, *(2, 7, 5)[-axes:], axes, dtype=dtype)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(("axes", "mode"), MODES)
def test_modes(axes, mode, padding, align_corners):
    function = partial(F.grid_sample, mode=mode, padding_mode=padding, align_corners=align_corners)
    image, grid = image_and_grid(axes)
    assert_matches_cpu(function, scattered(image), scattered(grid), grad=True)
    assert_matches_cpu(function, image[..., :1], grid, grad=True)


@pytest.mark.parametrize(("axes", "mode"), MODES)
def test_float64(axes, mode):
    function = partial(grid_sample, mode=mode, padding_mode="reflection")
    assert_matches_cpu(function, *image_and_grid(axes, torch.float64), grad=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats_compute_in_float32(dtype):
    def results(*inputs):
        out = grid_sample(*(t.requires_grad_() for t in inputs))
        return [t.cpu().to(dtype) for t in (out, *torch.autograd.grad(out.sum(), inputs))]

    inputs = image_and_grid(2, dtype)
    actual, expected = results(*(t.to("vk") for t in inputs)), results(*(t.float() for t in inputs))
    torch.testing.assert_close(actual, expected, rtol=TOLERANCE[dtype], atol=1e-5)


@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(("axes", "mode"), MODES)
def test_wild_coordinates(axes, mode, padding):
    function = partial(grid_sample, mode=mode, padding_mode=padding)
    image, grid = image_and_grid(axes)
    # No digit of a huge coordinate is left after reflection.
    huge = [] if padding == "reflection" else [1e30, -1e30, 3e9]
    for point, value in zip(grid.view(-1, axes), [nan, inf, -inf, *huge], strict=False):
        point[0] = value
    assert_matches_cpu(function, image, grid)

    image = image.to("vk").requires_grad_()
    function(image, grid.to("vk") * 1e20).sum().backward()
    assert image.grad.cpu().nan_to_num(0).abs().sum() <= 2 * image.size(1) * grid.numel()


def test_the_variant_that_pytorch_runs_on_the_host():
    arguments = *image_and_grid(2), 0, 0, False
    assert_matches_cpu(torch._grid_sampler_2d_cpu_fallback, *arguments, grad=True)


def test_empty():
    image, grid = image_and_grid(2)
    for arguments in (image[:0], grid[:0]), (image[:, :0], grid), (image, grid[:, :0]):
        assert_matches_cpu(grid_sample, *arguments, grad=True)


def test_gradient_of_the_grid_alone():
    assert_matches_cpu(
        lambda image, grid: grid_sample(image.detach(), grid), *image_and_grid(2), grad=True
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda image, grid: grid_sample(image, grid[:1]),
        lambda image, grid: grid_sample(image, grid[..., :1]),
        lambda image, grid: grid_sample(image, grid[:, 0]),
        lambda image, grid: grid_sample(image[..., :0], grid),
        lambda image, grid: grid_sample(image, grid.half()),
    ],
)
def test_bad_calls(call):
    assert_raises_like_cpu(call, *image_and_grid(2))
