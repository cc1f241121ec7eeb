from functools import partial

import pytest
import torch
import torch.nn.functional as F

from parity import FLOATS, assert_matches_cpu, assert_raises_like_cpu, sample, scattered

CASES = {
    "plain": (F.conv2d, (2, 8, 9, 8), (16, 8, 3, 3), {"padding": 1}),
    "few channels": (F.conv2d, (2, 3, 11, 9), (5, 3, 3, 2), {"stride": (2, 1), "padding": (0, 2)}),
    "pointwise, strided": (F.conv2d, (2, 8, 7, 7), (16, 8, 1, 1), {"stride": 2}),
    "dilated": (F.conv2d, (1, 3, 17, 17), (5, 3, 3, 3), {"stride": (4, 3), "dilation": 2}),
    "grouped": (F.conv2d, (2, 16, 6, 6), (32, 8, 3, 3), {"groups": 2}),
    "depthwise": (F.conv2d, (2, 6, 9, 9), (6, 1, 3, 3), {"groups": 6, "stride": 2, "padding": 1}),
    "many pixels": (F.conv2d, (3, 1, 30, 30), (8, 1, 3, 3), {}),
    "stride beyond the image": (F.conv2d, (1, 2, 3, 3), (2, 2, 2, 2), {"stride": 50}),
    "1d": (F.conv1d, (2, 3, 20), (5, 3, 4), {"stride": 3, "padding": 5}),
    "3d": (F.conv3d, (2, 8, 5, 4, 6), (3, 8, 2, 3, 2), {"stride": (2, 1, 2), "padding": 1}),
    "transposed": (
        F.conv_transpose2d,
        (2, 16, 5, 4),
        (16, 3, 3, 4),
        {"stride": (2, 3), "padding": 1, "output_padding": (1, 2), "groups": 2},
    ),
    "transposed 1d": (
        F.conv_transpose1d,
        (2, 3, 7),
        (3, 2, 3),
        {"dilation": 3, "output_padding": 2},
    ),
    "transposed 3d": (F.conv_transpose3d, (1, 2, 3, 3, 3), (2, 2, 1, 2, 3), {"stride": 2}),
}


def case(name, dtype=torch.float32):
    function, input_shape, weight_shape, settings = CASES[name]
    channels = (
        weight_shape[1] * settings.get("groups", 1) if "transposed" in name else weight_shape[0]
    )
    tensors = [sample(*shape, dtype=dtype) for shape in (input_shape, weight_shape, (channels,))]
    return partial(function, **settings), *tensors


@pytest.mark.parametrize("name", CASES)
def test_results_and_gradients(name):
    assert_matches_cpu(*case(name), grad=True)


@pytest.mark.parametrize("dtype", FLOATS[1:])
@pytest.mark.parametrize("name", ["plain", "few channels"])
def test_other_floats(name, dtype):
    assert_matches_cpu(*case(name, dtype), grad=True)


def test_integers():
    assert_matches_cpu(*case("few channels", torch.int64))


@pytest.mark.parametrize("name", ["plain", "few channels", "depthwise"])
def test_scattered_operands(name):
    function, *tensors = case(name)
    assert_matches_cpu(function, *map(scattered, tensors), grad=True)


@pytest.mark.parametrize("name", ["plain", "few channels", "transposed"])
@pytest.mark.parametrize("which", [0, 1])
def test_channels_last_spreads_to_the_result(name, which):
    function, *tensors = case(name)
    tensors[which] = tensors[which].contiguous(memory_format=torch.channels_last)
    assert_matches_cpu(function, *tensors, grad=True)
    assert function(*(t.to("vk") for t in tensors)).stride() == function(*tensors).stride()


def test_without_bias_and_with_an_empty_batch():
    function, image, weight, _ = case("plain")
    assert_matches_cpu(function, image, weight, grad=True)
    assert_matches_cpu(function, image[:0], weight, grad=True)


def test_second_derivative():
    def penalty(image, weight):
        output = F.conv2d(image, weight, stride=2)
        return torch.autograd.grad((output * output).sum(), image, create_graph=True)

    assert_matches_cpu(penalty, sample(2, 3, 7, 7), sample(4, 3, 3, 3), grad=True)


IMAGE, WEIGHT = torch.ones(1, 2, 3, 3), torch.ones(2, 2, 2, 2)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (F.conv2d, [IMAGE, WEIGHT.double()]),
        (F.conv2d, [IMAGE, WEIGHT, torch.ones(2).double()]),
        (F.conv2d, [IMAGE, WEIGHT, torch.ones(3)]),
        (F.conv2d, [IMAGE.bool(), WEIGHT.bool()]),
        (F.conv2d, [IMAGE, WEIGHT[:, :1]]),
        (F.conv2d, [IMAGE, WEIGHT[:, :, :0]]),
        (partial(F.conv2d, dilation=3), [IMAGE, WEIGHT]),
        (partial(F.conv2d, dilation=0), [IMAGE, WEIGHT]),
        (partial(F.conv_transpose2d, padding=3), [IMAGE, WEIGHT]),
        (partial(F.conv_transpose2d, output_padding=1), [IMAGE, WEIGHT]),
        (lambda w, grad: torch.nn.grad.conv2d_input(IMAGE.shape, w, grad), [WEIGHT, IMAGE]),
    ],
)
def test_bad_calls(function, arguments):
    assert_raises_like_cpu(function, *arguments)
