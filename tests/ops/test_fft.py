import pytest
import torch
from torch import fft

from parity import assert_matches_cpu, assert_raises_like_cpu, sample, scattered

PRECISIONS = [torch.float32, torch.float64]


def on_pairs(function):
    """Lets a complex function take and give (real, imaginary) pairs."""

    def wrapped(pairs):
        result = function(torch.view_as_complex(pairs))
        return torch.view_as_real(result.resolve_conj()) if result.is_complex() else result

    return wrapped


@pytest.mark.parametrize("length", [1, 2, 4, 8, 3, 5, 7, 11, 13, 17, 360, 1001, 4096])
def test_each_radix(length):
    signal = sample(3, length, 2)
    assert_matches_cpu(on_pairs(fft.fft), signal)
    assert_matches_cpu(on_pairs(fft.ifft), signal)


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("length", [2**16, 3**9, 65_521])
def test_error_does_not_grow_with_length(length, dtype):
    signal = torch.view_as_complex(sample(length, 2, dtype=dtype))
    exact = fft.fft(signal.cdouble())
    error = (fft.fft(signal.to("vk")).cpu() - exact).norm() / exact.norm()
    assert error < 10 * torch.finfo(dtype).eps


@pytest.mark.parametrize("length", [1, 12, 15, 17, 34])
def test_real_transforms_and_gradients(length):
    assert_matches_cpu(lambda x: torch.view_as_real(fft.rfft(x)), sample(2, length), grad=True)
    half = sample(2, length // 2 + 1, 2)
    assert_matches_cpu(on_pairs(lambda x: fft.irfft(x, length)), half, grad=True)


@pytest.mark.parametrize("norm", ["forward", "backward", "ortho"])
@pytest.mark.parametrize("function", [fft.fftn, fft.irfftn, fft.hfftn])
def test_several_dimensions(function, norm):
    transform = on_pairs(lambda x: function(x.permute(2, 0, 1), dim=(2, 0), norm=norm))
    assert_matches_cpu(transform, sample(3, 17, 4, 2))


def test_strided_input_and_output():
    def into_view(signal, room):
        fft.rfft(signal, dim=1, out=torch.view_as_complex(room)[:, ::2])
        return room

    assert_matches_cpu(into_view, scattered(sample(3, 8, 5)), sample(3, 10, 5, 2))


def test_nan_stays_in_its_signal():
    signal = sample(3, 17, 2)
    signal[1, 4] = torch.nan
    assert_matches_cpu(on_pairs(fft.fft), signal)


def test_empty_batch():
    assert fft.rfft(torch.empty(0, 6, device="vk")).shape == (0, 4)


def test_stft_and_back():
    def round_trip(signal, window):
        spectrogram = torch.stft(signal, 32, window=window, return_complex=True)
        return torch.view_as_real(spectrogram), torch.istft(spectrogram, 32, window=window)

    assert_matches_cpu(round_trip, sample(2, 200), torch.hamming_window(32), grad=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: fft.fft(x, n=0),
        lambda x: fft.fft(x.half()),
        lambda x: torch._fft_c2c(x, [0], 0, True),
        lambda x: torch._fft_r2c(x.long(), [0], 0, True),
        lambda x: torch._fft_r2c(x.half(), [0], 0, True),
    ],
)
def test_bad_calls(function):
    assert_raises_like_cpu(function, torch.ones(4))
