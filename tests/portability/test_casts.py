"""What devices without doubles do with integer instructions. ./dev test runs this as on one."""

import pytest
import torch

from parity import INTEGERS, scattered


def doubles():
    """All exponents, and the ties, limits and denormals of the narrower floats."""
    anything = torch.randint(-(2**63), 2**63 - 1, (4096,)).view(torch.float64)
    singles = torch.randint(-(2**31), 2**31 - 1, (4096,), dtype=torch.int32).view(torch.float32)
    edges = torch.tensor([0, -0.0, 2**-149, 2**-126, 1, 3.4028234e38, torch.inf, torch.nan])
    singles = torch.cat([singles, edges, -edges])
    ties = (singles.double() + singles.nextafter(singles.sign() * torch.inf).double()) / 2
    near = [ties.nextafter(torch.tensor(side * torch.inf).double()) for side in (1, -1)]
    return torch.cat([anything, singles.double(), ties, *near, torch.tensor([2.0**-150]).double()])


def assert_casts_alike(values, dtype):
    expected, moved = values.to(dtype), values.to("vk")
    source, target = scattered(moved), scattered(torch.zeros_like(expected).to("vk"))
    before = torch.vk.fallbacks()
    for actual in (moved.to(dtype), target.copy_(source)):
        torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=0, equal_nan=True)
    assert torch.vk.fallbacks() == before


def without_denormal_singles(values):
    """Hardware may flush these; the integer route does not."""
    if torch.vk.get_device_properties().has_float64:
        return values[~(values.abs() < 2**-126) | (values == 0)]
    return values


@pytest.mark.parametrize("dtype", [torch.float32, torch.bool])
def test_from_float64(dtype):
    values = without_denormal_singles(doubles())
    assert_casts_alike(values, dtype)
    assert_casts_alike(without_denormal_singles(values.to(dtype).double()).to(dtype), torch.float64)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_float64_and_the_short_floats(dtype):
    values = (torch.randn(4096, dtype=torch.float64) * 100).to(dtype)
    assert_casts_alike(values, torch.float64)
    assert_casts_alike(values.double() * 1.0003, dtype)


@pytest.mark.parametrize("dtype", [*INTEGERS, torch.uint64])
def test_float64_and_integers(dtype):
    limits = torch.iinfo(dtype)
    wholes = torch.randint(-(2**63), 2**63 - 1, (4096,)) >> torch.randint(64, (4096,))
    wholes = torch.cat([wholes.to(dtype), torch.tensor([0, limits.min, limits.max], dtype=dtype)])
    assert_casts_alike(wholes, torch.float64)
    assert_casts_alike(wholes.double() * 0.73, dtype)


def test_between_the_complex_dtypes():
    values = torch.randn(64, dtype=torch.complex128)
    assert_casts_alike(values, torch.complex64)
    assert_casts_alike(values.to(torch.complex64), torch.complex128)


def test_every_float16_and_every_tie_between_two():
    halves = torch.arange(-(2**15), 2**15, dtype=torch.int32).short().view(torch.float16)
    assert_casts_alike(halves, torch.float32)
    ties = (halves[1:].float() + halves[:-1].float()) / 2
    ties = torch.cat([ties, torch.tensor([65520, 1e9, 1e-9])])
    near = [ties.nextafter(torch.tensor(side * torch.inf)) for side in (1, -1)]
    assert_casts_alike(torch.cat([ties, *near]), torch.float16)
