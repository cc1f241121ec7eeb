"""The routes that products and convolutions take by size and shape, on GPUs and in software."""

from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

import torch_vk
from parity import assert_matches_cpu, channels_last, launches, run, sample, scattered, transposed

DEVICE = torch.vk.get_device_properties()
# A GPU copies and uses bf16x3 only for 1024 times as many terms as the software driver.
SCALE = 1 if DEVICE.is_software else 1024
slow = partial(pytest.param, marks=pytest.mark.slow)


def kernel_files(function, *arguments, grad=False):
    """The files of the kernels that a call launches."""
    names = launches(run, function, arguments, "vk", grad)
    return [name.removeprefix("vk::").partition(".")[0] for name in names]


def errors(function, *arguments, grad=False):
    """Of each result and gradient against float64, relative to its norm."""
    expected = run(function, [t.double() for t in arguments], "cpu", grad)
    actual = run(function, arguments, "vk", grad)
    assert all(tensor.isfinite().all() for tensor in actual)  # max() would pass over a NaN.
    return [((a - e).norm() / e.norm()).item() for a, e in zip(actual, expected, strict=True)]


@contextmanager
def matmul_precision(name):
    torch.set_float32_matmul_precision(name)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.fixture
def bf16x3(monkeypatch):
    """A build for tests can use float16 parts on the software driver. A wheel cannot."""
    if DEVICE.has_bfloat16_matrices:
        return
    hook, library = "TORCH_VK_TEST_FLOAT16_PARTS", Path(torch_vk.__path__[0], "lib/libtorch_vk.so")
    if not (DEVICE.is_software and DEVICE.has_float16_matrices):
        pytest.skip("the device has no bfloat16 matrices")
    if hook.encode() not in library.read_bytes():
        pytest.skip("the library was built without hooks for tests")
    monkeypatch.setenv(hook, "1")


# Errors of plain float32 lie below these bounds, and those of bf16x3 between them.
PLAIN, BF16X3 = 2e-6, 2e-5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("image", "weight", "settings"),
    [
        ((1, 32, 9, 8), (40, 32, 3, 3), {"padding": 1}),
        ((2, 64, 7, 7), (128, 64, 3, 3), {"padding": 1, "stride": 2}),
        ((1, 27, 9, 7), (29, 27, 3, 2), {"dilation": 2}),
        ((2, 48, 6, 8), (32, 48, 1, 1), {}),
        ((2, 64, 6, 6), (64, 32, 3, 3), {"groups": 2}),
    ],
)
def test_bf16x3_convolution(image, weight, settings, bf16x3):
    tensors = sample(SCALE * image[0], *image[1:]), sample(*weight)
    for error in errors(partial(F.conv2d, **settings), *tensors, grad=True):
        assert PLAIN < error < BF16X3


@pytest.mark.parametrize("dtype", [slow(torch.float32), torch.float16])
@pytest.mark.parametrize("layout", [torch.clone, slow(transposed)])
def test_tall_narrow_products(dtype, layout, bf16x3):
    """Enough rows for tiles of double height, of which the last is partly filled."""
    rows, columns = (8200, 32) if DEVICE.is_software else (200_008, 64)
    tensors = layout(sample(rows, 72, dtype=dtype)), sample(72, columns, dtype=dtype)
    with matmul_precision("high"):
        assert max(errors(torch.mm, *tensors)) < (BF16X3 if dtype is torch.float32 else 1e-3)


@pytest.mark.slow
def test_long_sums_of_one_sign_do_not_drift(bf16x3):
    channels, pixels = (64, 5) if DEVICE.is_software else (512, 48)
    image, weight = torch.rand(4, channels, pixels, pixels), torch.rand(channels, channels, 3, 3)
    assert max(errors(lambda *x: F.conv2d(*x, padding=1), image, weight)) < BF16X3


@pytest.mark.parametrize("allow", [True, slow(False)])
def test_winograd_keeps_to_the_bounds(allow, bf16x3):
    function, tensors = partial(F.conv2d, padding=1), (sample(2, 32, 12, 12), sample(32, 32, 3, 3))
    entries = ["winograd_min_channels", "winograd_min_channels_beside_mma", "winograd_min_tiles"]
    torch.ops.torch_vk.set_tuning(dict.fromkeys([*entries, "large_terms"], 1))
    try:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=allow):
            assert "convolution/winograd_inverse" in kernel_files(function, *tensors)
            for error in errors(function, *tensors, grad=True):
                assert PLAIN < error < BF16X3 if allow else error < PLAIN
    finally:
        torch.ops.torch_vk.set_tuning({})


def test_convolutions_obey_the_switch(bf16x3):
    tensors = sample(SCALE, 32, 9, 8), sample(40, 32, 3, 3)
    assert PLAIN < max(errors(partial(F.conv2d, padding=1), *tensors)) < BF16X3
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        assert max(errors(partial(F.conv2d, padding=1), *tensors)) < PLAIN


@pytest.mark.parametrize(
    ("m", "n", "k", "left", "right"),
    [
        slow(72, 64, 40, torch.clone, torch.clone),
        slow(136, 264, 264, torch.clone, transposed),
        slow(136, 264, 264, transposed, torch.clone),
        slow(32, 32, 520, transposed, transposed),
        slow(67, 61, 45, scattered, torch.clone),
    ],
)
def test_products_use_bf16x3_only_when_allowed(m, n, k, left, right, bf16x3):
    m *= min(SCALE, 1 + SCALE * 2**16 // (m * n * k) * 8)
    tensors = sample(n), left(sample(m, k)), right(sample(k, n))
    assert max(errors(torch.addmm, *tensors)) < PLAIN
    with matmul_precision("high"):
        assert PLAIN < max(errors(torch.addmm, *tensors)) < BF16X3


def with_extremes(matrix):
    """Each in a row of its own. The last is a NaN that rounding its bits would turn into zero."""
    largest = torch.finfo(torch.float32).max
    for row, value in enumerate([torch.inf, -torch.inf, torch.nan, largest, -largest]):
        matrix[3 * row, 2 * row + 1] = value
    matrix[17, 0], matrix[17, -1] = torch.inf, -torch.inf
    matrix.view(torch.int32)[19, 2] = 0x7FFFFFFF
    return matrix


def assert_extremes_match(function, *tensors):
    (expected,), (actual,) = (run(function, tensors, device, False) for device in ("cpu", "vk"))
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-3, equal_nan=True)


@pytest.mark.parametrize("depth", [40, 520])
@pytest.mark.slow
def test_extremes_survive_bf16x3(depth, bf16x3):
    # Exact in bfloat16, so that the low parts are zero. Some are zero themselves.
    weights = torch.randint(-3, 4, (depth, 64)) / 4
    rows = with_extremes(sample(32 * SCALE, depth))
    with matmul_precision("high"):
        assert_extremes_match(torch.addmm, sample(64), rows, weights)
        assert_extremes_match(torch.mm, weights.T, rows.T)


@pytest.mark.slow
def test_extremes_survive_a_grouped_bf16x3_product(bf16x3):
    weights, rows = torch.randint(-3, 4, (2, 40, 64)) / 4, with_extremes(sample(64 * SCALE, 40))
    ends = torch.tensor([5, len(rows)], dtype=torch.int32)
    with matmul_precision("high"):
        assert_extremes_match(torch._grouped_mm, rows, weights, ends)


def test_extremes_survive_a_bf16x3_convolution(bf16x3):
    image = sample(SCALE, 32, 9, 8)
    with_extremes(image[0].view(32, -1))[12] = 0  # The two largest would cancel.
    weight = torch.randint(-3, 4, (40, 32, 3, 3)) / 4
    assert_extremes_match(partial(F.conv2d, padding=1), image, weight)


@pytest.mark.parametrize("layout", [torch.clone, transposed])
@pytest.mark.parametrize(
    ("batch", "few", "lines", "depth", "dtype"),
    [
        (1, 1, 68, 300, torch.float32),
        slow(2, 3, 132, 64, torch.float16),
        slow(1, 7, 2052, 4100, torch.float32),
        slow(3, 2, 64, 9000, torch.bfloat16),
        slow(1, 8, 64, 68, torch.float64),
        slow(1, 5, 64, 68, torch.int64),
    ],
)
def test_gemv(batch, few, lines, depth, dtype, layout):
    odd = layout is transposed  # Only the matrix's dense axis must be a multiple of 4.
    bias = sample(lines + odd, dtype=dtype)
    vectors = sample(batch, few, depth, dtype=dtype)
    matrix = layout(sample(batch, depth, lines + odd, dtype=dtype))
    assert_matches_cpu(torch.baddbmm, bias, vectors, matrix)
    assert_matches_cpu(torch.bmm, matrix.mT, scattered(vectors).mT)
    assert "matrix/gemv" in kernel_files(torch.baddbmm, bias, vectors, matrix)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize(
    ("function", "image", "weight", "settings", "dtype"),
    [
        (F.conv2d, (3, 40, 15, 14), (40, 1, 3, 3), {"groups": 40, "padding": 1}, torch.float32),
        slow(F.conv2d, (2, 6, 9, 11), (12, 1, 7, 5), {"groups": 6, "padding": 3}, torch.float16),
        slow(F.conv2d, (2, 5, 1, 300), (5, 1, 1, 4), {"groups": 5, "dilation": 3}, torch.bfloat16),
        slow(F.conv2d, (2, 12, 9, 8), (12, 4, 3, 3), {"groups": 3, "stride": (2, 3)}, torch.double),
        slow(F.conv2d, (8, 96, 40, 40), (96, 1, 5, 5), {"groups": 96}, torch.float64),
        slow(
            F.conv_transpose2d, (2, 6, 5, 4), (6, 3, 4, 3), {"groups": 3, "stride": 2}, torch.float
        ),
    ],
)
def test_small_groups(function, image, weight, settings, dtype, layout):
    channels = weight[0] if function is F.conv2d else weight[1] * settings["groups"]
    function = partial(function, **settings)
    image, weight = layout(sample(*image, dtype=dtype)), sample(*weight, dtype=dtype)
    assert_matches_cpu(function, image, weight, sample(channels, dtype=dtype), grad=True)
    files = set(kernel_files(function, image, weight, grad=True))
    assert {"convolution/direct", "convolution/direct_weight_gradient"} <= files
    assert "matrix/gemm" not in files


@pytest.mark.slow
def test_routes_with_64_bit_indices():
    def results(device):
        # A huge stride on a dimension of size 1 selects them.
        image = tensors[0].to(device).as_strided((1, 4, 8, 8), (2**32, 64, 8, 1)).requires_grad_()
        weight, matrix = tensors[1].to(device).requires_grad_(), tensors[2].to(device)
        output = F.conv2d(image, weight, groups=4, stride=2)
        thin = torch.bmm(image.as_strided((1, 4, 64), (2**32, 64, 1)), matrix)
        return [
            t.cpu() for t in (output, thin, *torch.autograd.grad(output.sum(), (image, weight)))
        ]

    tensors = sample(256), sample(4, 1, 3, 3), sample(1, 64, 64)
    torch.testing.assert_close(results("vk"), results("cpu"), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("image", "weight", "settings", "dtype"),
    [
        slow((1, 3, 17, 19), (48, 3, 7, 7), {"stride": 2, "padding": 3}, torch.float32),
        slow((2, 3, 12, 11), (32, 3, 3, 3), {"padding": 1}, torch.float16),
        ((2, 1, 21, 20), (16, 1, 3, 4), {"dilation": (1, 2), "padding": 1}, torch.float16),
    ],
)
def test_first_layers(image, weight, settings, dtype, bf16x3):
    function = partial(F.conv2d, **settings)
    tensors = sample(SCALE * image[0], *image[1:], dtype=dtype), sample(*weight, dtype=dtype)
    bound = BF16X3 if dtype is torch.float32 else 1e-3
    assert max(errors(function, *tensors, grad=True)) < bound
    assert kernel_files(function, *tensors, grad=True).count("convolution/unfold") == 3


@pytest.mark.parametrize(
    ("image", "weight"),
    [
        ((1, 8, 6, 6), (8, 8, 3, 3)),
        slow((3 * SCALE, 32, 4, 8), (24, 32, 1, 1)),
    ],
    ids=["small", "pointwise"],
)
@pytest.mark.parametrize("dtype", [torch.float32, slow(torch.float16)])
def test_convolutions_that_copy_nothing(image, weight, dtype):
    def passes(image, weight, bias):
        output = F.conv2d(image, weight, bias)
        settings = [None, (1, 1), (0, 0), (1, 1), False, (0, 0), 1, (True, True, False)]
        return output, *torch.ops.aten.convolution_backward(output, image, weight, *settings)[:2]

    tensors = [sample(*shape, dtype=dtype) / 8 for shape in (image, weight, weight[:1])]
    assert max(errors(passes, *tensors)) < (BF16X3 if dtype is torch.float32 else 2e-3)
    assert [f for f in kernel_files(passes, *tensors) if f != "matrix/split_k"] == 3 * [
        "matrix/gemm"
    ]


@pytest.mark.slow
def test_long_products_take_several_dispatches():
    size = 512 if DEVICE.is_software else 6144
    total, a, b = (torch.randint(-3, 4, (size, size), device="vk").double() for _ in range(3))
    probe = torch.randint(-3, 4, (size,)).double()
    expected = total.cpu() @ probe + a.cpu() @ (b.cpu() @ probe)
    assert kernel_files(lambda: total.addmm_(a, b)).count("matrix/gemm") > 1
    assert torch.equal(total.cpu() @ probe, expected)
