import pytest
import torch
from torch import fft

from parity import assert_matches_cpu, assert_raises_like_cpu, launches, sample, scattered


def complex_sample(*shape):
    return sample(*shape, dtype=torch.complex64)


@pytest.mark.parametrize("length", [1, 2, 4, 8, 3, 5, 7, 11, 13, 17, 360, 1001, 4096])
def test_each_radix(length):
    signal = complex_sample(3, length)
    assert_matches_cpu(fft.fft, signal)
    assert_matches_cpu(fft.ifft, signal)


@pytest.mark.parametrize(
    ("shape", "passes"),
    [((37, 60, 1), 1), ((3, 1080, 1), 1), ((2, 32, 5), 1), ((1, 2**13, 1), 2)],
    ids=["short", "four stages", "strided", "long"],
)
def test_stages_in_shared_memory(shape, passes, as_gpu):
    signal = complex_sample(*shape)
    assert_matches_cpu(fft.ifft, signal, None, 1)
    assert len(launches(fft.ifft, signal.vk(), None, 1)) == passes


@pytest.mark.parametrize("max_points", [0, 4096])
@pytest.mark.parametrize("length", [64, 70, 74])
def test_packed_real_transforms(length, max_points, as_gpu):
    as_gpu(fft_max_points=max_points)
    signal = sample(5, length)
    assert_matches_cpu(fft.rfft, signal)
    assert_matches_cpu(fft.irfft, complex_sample(5, length // 2 + 1))
    assert not fft.rfft(signal.vk()).imag[:, [0, -1]].any()


def test_real_signals_that_cannot_be_packed():
    assert_matches_cpu(lambda x: (fft.rfft(x[:, 1:]), fft.rfft(x[:, :-1])), sample(3, 65))


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
@pytest.mark.parametrize("length", [2**16, 3**9, 65_521])
def test_error_does_not_grow_with_length(length, dtype):
    signal = sample(length, dtype=dtype)
    exact = fft.fft(signal.cdouble())
    error = (fft.fft(signal.to("vk")).cpu() - exact).norm() / exact.norm()
    assert error < 10 * torch.finfo(dtype).eps


@pytest.mark.parametrize("length", [1, 12, 15, 17, 34])
def test_real_transforms_and_gradients(length):
    assert_matches_cpu(fft.rfft, sample(2, length), grad=True)
    half = complex_sample(2, length // 2 + 1)
    assert_matches_cpu(fft.irfft, half, length, grad=True)


@pytest.mark.parametrize("norm", ["forward", "backward", "ortho"])
@pytest.mark.parametrize("function", [fft.fftn, fft.irfftn, fft.hfftn])
def test_several_dimensions(function, norm):
    signal = scattered(complex_sample(4, 3, 17))
    assert_matches_cpu(lambda x: function(x.conj(), dim=(2, 0), norm=norm), signal)


def test_strided_input_and_output():
    def into_view(signal, room):
        fft.rfft(signal, dim=1, out=room[:, ::2])
        return room

    assert_matches_cpu(into_view, scattered(sample(3, 8, 5)), complex_sample(3, 10, 5))


def in_half_precision(function):
    """The CPU has no such transforms, so it rounds those of single precision."""

    def transform(signal):
        signal = signal.chalf() if signal.is_complex() else signal.half()
        if signal.is_vk:
            result = function(signal)
            assert result.dtype.to_real() is torch.float16
        else:
            result = function(signal.cfloat() if signal.is_complex() else signal.float())
        return (
            torch.view_as_real(result.resolve_conj()).half()
            if result.is_complex()
            else result.half()
        )

    return transform


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize(
    ("function", "make"),
    [
        (fft.fft, sample),
        (fft.ihfft2, sample),
        (fft.ifftn, complex_sample),
        (fft.irfft2, complex_sample),
    ],
)
def test_half_precision(function, make):
    assert_matches_cpu(in_half_precision(function), make(8, 17), grad=True)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_half_precision_does_not_overflow_on_the_way():
    signal = torch.full((64, 64), 6e4, dtype=torch.float16, device="vk")
    with torch.inference_mode():
        spectrum = fft.rfft2(signal, norm="forward", out=signal.new_empty(0, dtype=torch.complex32))
        assert torch.equal(fft.irfft2(spectrum, norm="forward"), signal)


def test_nan_stays_in_its_signal():
    signal = complex_sample(3, 17)
    signal[1, 4] = torch.nan
    assert_matches_cpu(fft.fft, signal)


def test_empty_batch():
    assert fft.rfft(torch.empty(0, 6, device="vk")).shape == (0, 4)


def test_stft_and_back():
    def round_trip(signal, window):
        spectrogram = torch.stft(signal, 32, window=window, return_complex=True)
        return spectrogram, torch.istft(spectrogram, 32, window=window)

    assert_matches_cpu(round_trip, sample(2, 200), torch.hamming_window(32), grad=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: fft.fft(x, n=0),
        lambda x: fft.fft(x.bfloat16()),
        lambda x: torch._fft_c2c(x, [0], 0, True),
        lambda x: torch._fft_r2c(x.long(), [0], 0, True),
        lambda x: torch._fft_r2c(x.bfloat16(), [0], 0, True),
    ],
)
def test_bad_calls(function):
    assert_raises_like_cpu(function, torch.ones(4))
