"""Winograd's and the direct convolutions, which the tuning table selects at any size."""

import random
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from parity import assert_matches_cpu, channels_last, launches, run, sample, scattered

slow = partial(pytest.param, marks=pytest.mark.slow)


@pytest.fixture
def tune():
    """Treats every problem as a large one."""
    yield lambda **changes: torch.ops.torch_vk.set_tuning({"large_terms": 0} | changes)
    torch.ops.torch_vk.set_tuning({})


def count_launches(name, function, *arguments, grad=True):
    return sum(name in launch for launch in launches(run, function, arguments, "vk", grad))


WINOGRAD = dict.fromkeys(
    ["winograd_min_channels", "winograd_min_channels_beside_mma", "winograd_min_tiles"], 1
)


@pytest.mark.parametrize(
    ("function", "image", "padding", "layout", "dtype"),
    [
        (F.conv2d, (2, 8, 12, 12), 1, torch.clone, torch.float32),
        (F.conv2d, (3, 8, 13, 10), (0, 2), channels_last, torch.float32),
        slow(F.conv_transpose2d, (2, 8, 11, 14), (2, 0), scattered, torch.float32),
        slow(F.conv2d, (2, 5, 7, 15), 1, channels_last, torch.float16),
        slow(F.conv2d, (9, 8, 4, 4), 1, torch.clone, torch.bfloat16),
    ],
)
def test_winograd(function, image, padding, layout, dtype, tune):
    tune(**WINOGRAD, float16_mma_size=0, bfloat16_mma_size=0)
    function = partial(function, padding=padding)
    tensors = [layout(sample(*shape, dtype=dtype)) for shape in (image, (8, image[1], 3, 3))]
    assert_matches_cpu(function, *tensors, sample(8, dtype=dtype), grad=True)
    assert count_launches("winograd_inverse", function, *tensors) == 3


def test_winograd_in_chunks(tune):
    tune(**WINOGRAD, winograd_workspace_bytes=1, bfloat16_mma_size=0)
    function = partial(F.conv2d, padding=1)
    tensors = sample(3, 40, 20, 20), sample(36, 40, 3, 3), sample(36)
    assert_matches_cpu(function, *tensors, grad=True)
    # Three chunks of tiles for each of two slices of channels.
    assert count_launches("winograd_inverse", function, *tensors) == 2 * (3 + 3 + 1)


def test_16_bit_matrix_units_get_no_winograd(tune):
    if not torch.vk.get_device_properties().has_float16_matrices:
        pytest.skip("the device has no float16 matrices")
    tune(**WINOGRAD)
    tensors = [sample(*shape, dtype=torch.float16) for shape in [(2, 8, 14, 14), (8, 8, 3, 3)]]
    assert count_launches("winograd", F.conv2d, *tensors) == 0


@pytest.mark.parametrize("which", ["image", "weight", "grad"])
@pytest.mark.parametrize("transposed", [False, slow(True)])
@pytest.mark.parametrize("groups", [1, 8], ids=["winograd", "depthwise"])
def test_extremes_reach_the_same_results(groups, transposed, which, tune):
    def passes(image, weight, grad):
        settings = [1, 1], [1, 1], [1, 1], transposed, [0, 0], groups
        backward = partial(torch.ops.aten.convolution_backward, grad, image, weight, None)
        return torch.convolution(image, weight, None, *settings), *backward(*settings, [1, 1, 0])[
            :2
        ]

    tune(**WINOGRAD, bfloat16_mma_size=0)
    shapes = {"image": (2, 8, 12, 12), "weight": (8, 8 // groups, 3, 3), "grad": (2, 8, 12, 12)}
    tensors = {name: sample(*shape) for name, shape in shapes.items()}
    extreme = tensors[which]
    extreme[0, 0, 0, 0], extreme[1, -1, 2, 1] = torch.inf, -torch.inf
    extreme[-1, len(extreme[0]) // 2, -1, -1] = torch.nan
    # In float64 the CPU takes its plain loops, whichever libraries it has.
    expected = passes(*(tensor.double() for tensor in tensors.values()))
    for got, want in zip(run(passes, [*tensors.values()], "vk", False), expected, strict=True):
        torch.testing.assert_close(got, want.float(), rtol=1e-4, atol=1e-3, equal_nan=True)


@pytest.mark.parametrize("which", [0, 1], ids=["image", "weight"])
def test_one_gradient_by_winograd(which, tune):
    def convolve(*tensors):
        return F.conv2d(
            *(t if i == which else t.detach() for i, t in enumerate(tensors)), padding=1
        )

    tune(**WINOGRAD, bfloat16_mma_size=0)
    tensors = sample(2, 8, 12, 12), sample(8, 8, 3, 3)
    assert_matches_cpu(convolve, *tensors, grad=True)
    assert count_launches("winograd_inverse", convolve, *tensors) == 2


def random_convolution(choose, groups, sources, results):
    """A function and its tensors, with any stride, padding, dilation and layout."""
    taps = choose([1, 2, 3, 3]), choose([1, 3, 4, 5, 11])
    dilation = choose([1, 1, 2]), choose([1, 1, 2, 3])
    sizes = [(n - 1) * gap + choose(range(7, 18)) for n, gap in zip(taps, dilation, strict=True)]
    function, channels = choose(
        [(F.conv2d, (groups * results, sources)), (F.conv_transpose2d, (groups * sources, results))]
    )
    function = partial(
        function,
        stride=(choose([1, 2, 3]), choose([1, 1, 2, 5])),
        padding=(choose(range(3)), choose(range(4))),
        dilation=dilation,
        groups=groups,
    )
    image = choose([torch.clone, channels_last, scattered])(sample(2, groups * sources, *sizes))
    return function, image, sample(*channels, *taps), sample(groups * results)


@pytest.mark.parametrize("seed", [*range(4), *map(slow, range(4, 40))])
def test_direct_convolutions(seed, tune):
    choose = random.Random(seed).choice
    tune(
        convolution_direct_columns=choose([1, 2, 4, 8]),
        convolution_direct_slides_down=choose([0, 1]),
        convolution_direct_sums=choose([0, 64]),
        convolution_direct_team=choose([1, 4, 64]),
    )
    case = random_convolution(choose, choose([3, 4, 8]), *choose([(1, 1), (1, 2), (4, 4), (2, 8)]))
    assert_matches_cpu(*case, grad=True)
    assert count_launches("convolution/direct", *case) == 3


@pytest.mark.parametrize(
    ("image", "weight", "layout"),
    [((2, 8, 7, 9), (8, 1, 3, 3), channels_last), ((2, 3, 1, 24), (3, 1, 1, 3), torch.clone)],
)
def test_depthwise_vectors(image, weight, layout, tune):
    def square(image, weight):
        """Its gradient has the result's layout."""
        return F.conv2d(image, weight, padding=(0, 1), groups=len(weight)).square().sum()

    tune(convolution_direct_columns=4)
    assert_matches_cpu(square, layout(sample(*image)), sample(*weight), grad=True)


@pytest.mark.parametrize("most", [slow(0), 1 << 20], ids=["in place", "interleaved"])
@pytest.mark.parametrize(
    ("image", "weight", "settings"),
    [
        ((2, 8, 5, 4), (8, 4, 4, 4), {"stride": 2, "padding": 1}),
        ((2, 8, 4, 5), (8, 3, 1, 2), {"stride": (2, 3), "padding": (0, 4)}),
        slow((2, 8, 4, 5), (8, 4, 3, 3), {"stride": 2, "output_padding": 1}),
        slow((1, 16, 3, 2, 4), (16, 3, 2, 3, 1), {"stride": (3, 1, 2), "groups": 2}),
    ],
)
def test_phases(image, weight, settings, most, tune):
    tune(convolution_interleaved_results=most)
    function = partial(F.conv_transpose2d if len(image) == 4 else F.conv_transpose3d, **settings)
    tensors = sample(*image), sample(*weight)
    assert_matches_cpu(function, *tensors)
    assert_matches_cpu(function, *tensors, sample(weight[1] * settings.get("groups", 1)))
    assert count_launches("interleave", function, *tensors, grad=False) == (most > 0)


@pytest.mark.parametrize(
    ("function", "weight", "settings"),
    [
        (F.conv2d, (4, 1, 3, 3), {"groups": 4}),
        slow(F.conv2d, (4, 4, 3, 3), {}),
        slow(F.conv_transpose2d, (4, 4, 3, 3), {"stride": 2}),
    ],
    ids=["direct", "winograd", "phases"],
)
def test_empty_batches_and_64_bit_indices(function, weight, settings, tune):
    def convolve(image, weight):
        # A huge stride on a dimension of size 1 selects them.
        wide = image.as_strided((1, 4, 14, 14), (2**32, 196, 14, 1))
        return function(wide, weight, **settings), function(wide[:0], weight, **settings)

    tune(**WINOGRAD, bfloat16_mma_size=0)
    assert_matches_cpu(convolve, sample(4, 14, 14), sample(*weight), grad=True)
