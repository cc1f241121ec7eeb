import pytest
import torch
from scipy import special

from parity import SPECIAL, assert_matches_cpu, sample

# Without doubles the CPU computes float64, and is less exact than this.
PRECISIONS = [(torch.float32, 2e-5), (torch.float64, 2e-13)]
# Each with a float64 reference, and the ends of its test range.
WITHOUT_ZEROS = {
    "erfc": (special.erfc, -9, 9),
    "erfcx": (special.erfcx, -9, 1e9),
    "erfinv": (special.erfinv, -1, 1),
    "ndtri": (special.ndtri, 0, 1),
    "log_ndtr": (special.log_ndtr, -1e9, 9),
    "gammaln": (torch.lgamma, 0, 1e9),
    "i0": (special.i0, -80, 80),
    "i1": (special.i1, -80, 80),
    "i0e": (special.i0e, -1e9, 1e9),
    "i1e": (special.i1e, -1e9, 1e9),
    "modified_bessel_k0": (special.k0, 0, 80),
    "scaled_modified_bessel_k1": (special.k1e, 0, 1e9),
}
OSCILLATING = {
    "gammaln": (special.gammaln, -30, 0),
    "digamma": (special.digamma, -30, 1e9),
    "bessel_j0": (special.j0, -200, 200),
    "bessel_j1": (special.j1, -200, 200),
    "bessel_y0": (special.y0, 0, 200),
    "bessel_y1": (special.y1, 0, 200),
    "airy_ai": (lambda x: special.airy(x)[0], -20, 20),
}
POLYNOMIALS = [name for name in dir(torch.special) if "polynomial" in name]


def points(low, high, dtype):
    sizes = torch.logspace(-12, 9, 3000, dtype=torch.float64)
    values = torch.cat(
        [sizes, -sizes, 1 - sizes, 2 + sizes, 30 * sample(3000, dtype=torch.float64)]
    )
    values = values.to(dtype)
    return values[(values > low) & (values < high) & (values != values.round())]


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("name", WITHOUT_ZEROS)
def test_relative_error(name, dtype, tolerance):
    reference, low, high = WITHOUT_ZEROS[name]
    values = points(low, high, dtype)
    actual = getattr(torch.special, name)(values.to("vk")).cpu().double()
    floor = tolerance / 1000 if name == "gammaln" else 0  # it does cross zero at 1 and 2
    torch.testing.assert_close(actual, reference(values.double()), rtol=tolerance, atol=floor)


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("name", OSCILLATING)
def test_absolute_error(name, dtype, tolerance):
    reference, low, high = OSCILLATING[name]
    values = points(low, high, dtype)
    actual = getattr(torch.special, name)(values.to("vk")).cpu().double()
    expected = torch.as_tensor(reference(values.double().numpy()))
    torch.testing.assert_close(actual, expected, rtol=5 * tolerance, atol=tolerance)


@pytest.mark.parametrize("name", sorted({*WITHOUT_ZEROS, *OSCILLATING, "entr"} - {"airy_ai"}))
def test_special_values(name):
    assert_matches_cpu(getattr(torch.special, name), torch.tensor(SPECIAL))


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
def test_incomplete_gamma(name, dtype, tolerance):
    shapes = torch.logspace(-1, 5.5, 90, dtype=torch.float64)[:, None]
    limits = (shapes + shapes.sqrt() * torch.linspace(-4, 6, 41)).abs().to(dtype)
    actual = getattr(torch.special, name)(shapes.to("vk", dtype), limits.to("vk")).cpu().double()
    expected = getattr(special, name)(shapes.to(dtype).double(), limits.double())
    torch.testing.assert_close(actual, expected, rtol=10 * tolerance, atol=0)


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
def test_upper_incomplete_gamma_of_small_shapes(dtype, tolerance):
    shapes = torch.logspace(-30, -1, 200, dtype=dtype)[:, None]
    limits = torch.logspace(-30, 1, 63, dtype=dtype)
    actual = torch.special.gammaincc(shapes.to("vk"), limits.to("vk")).cpu().double()
    expected = special.gammaincc(shapes.double(), limits.double())
    torch.testing.assert_close(actual, expected, rtol=10 * tolerance, atol=0)


@pytest.mark.parametrize(("dtype", "tolerance"), PRECISIONS)
def test_zeta_and_polygamma(dtype, tolerance):
    q = torch.logspace(-2, 3, 200, dtype=dtype)
    for power in (1.01, 2, 7.5, 11):
        actual = torch.special.zeta(power, q.to("vk")).cpu().double()
        expected = special.zeta(torch.tensor(power, dtype=dtype).double(), q.double())
        torch.testing.assert_close(actual, expected, rtol=tolerance, atol=0)
    values = torch.arange(-20, 20, dtype=dtype) + 0.3
    assert_matches_cpu(lambda x: [x.polygamma(order) for order in (0, 2, 3)], values)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc", "zeta", "xlog1py"])
def test_special_values_in_pairs(name):
    values = torch.tensor([value for value in SPECIAL if abs(value) not in (900, 1e-9)])
    assert_matches_cpu(getattr(torch.special, name), values[:, None], values)


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_polynomials(name):
    values = torch.tensor([-3, -1, -0.7, 0, 0.2, 1, 1.1, torch.nan], dtype=torch.float64)
    degrees = torch.tensor([-1, -0.5, 0, 1, 2.9, 7, 12, 13], dtype=torch.float64)
    assert_matches_cpu(getattr(torch.special, name), values[:, None], degrees)


def test_kaiser_window():
    assert_matches_cpu(lambda x: torch.kaiser_window(33, False, 7.0, device=x.device), sample())


def test_integers_are_promoted():
    assert_matches_cpu(lambda n: [n.lgamma(), n.i0(), n.erfc()], torch.arange(-3, 9))


# Each with its arguments, and the error allowed, in units in the last place.
QUARTER_TURNS = torch.arange(70_000, dtype=torch.float64) * torch.pi / 2
FITTED = {
    "sin": (torch.cat([QUARTER_TURNS, torch.linspace(-4, 4, 9999)]), 3),
    "tan": (torch.cat([QUARTER_TURNS, torch.linspace(-4, 4, 9999)]), 6),
    "atan": (torch.linspace(-3, 3, 9999), 4),
    "log": (torch.cat([torch.linspace(0.5, 2, 9999), torch.logspace(-37, 38, 999)]), 1.5),
    "erfinv": (torch.cat([torch.linspace(-0.99, 0.99, 9999), 1 - torch.logspace(-7, -2, 999)]), 5),
    "lgamma": (torch.linspace(1e-3, 9, 9999), 6),
}


@pytest.mark.parametrize("name", FITTED)
def test_float32_is_within_a_few_units_in_the_last_place(name):
    values, allowed = FITTED[name][0].float(), FITTED[name][1]
    expected = getattr(torch, name)(values.double())
    error = (getattr(torch, name)(values.to("vk")).cpu() - expected).abs()
    assert (error <= allowed * 2 ** (expected.abs().log2().floor() - 23)).all()


@pytest.mark.parametrize("dtype", [dtype for dtype, _ in PRECISIONS])
def test_fmod_is_exact_next_to_multiples(dtype):
    divisors = sample(2000, dtype=dtype)
    multiples = divisors * torch.logspace(0, 17, 2000, dtype=dtype).round()
    for values in (multiples, multiples.nextafter(divisors), multiples.nextafter(2 * multiples)):
        assert torch.equal(values.to("vk").fmod(divisors.to("vk")).cpu(), values.fmod(divisors))
