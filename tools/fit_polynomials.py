"""Writes src/glsl/fitted/: the minimax polynomials of float32's math functions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from textwrap import fill

import numpy as np
from numpy.typing import NDArray
from scipy import special

FOLDER = Path(__file__).resolve().parent.parent / "src/glsl/fitted"
Array = NDArray[np.float64]
Function = Callable[[Array], Array]


@dataclass(frozen=True)
class Fit:
    name: str
    meaning: str
    functions: list[Function]
    """Several make a vector."""
    interval: tuple[float, float]
    degree: int
    weight: Function = np.ones_like
    """What an error of the polynomial does to the caller's result."""


def minimax(function: Function, fit: Fit) -> tuple[Array, float]:
    """The coefficients, highest first, and the greatest error, by Lawson's iteration."""
    low, high = fit.interval
    x = low + (high - low) * (1 + np.polynomial.chebyshev.chebpts1(400)) / 2
    powers = np.vander(x, fit.degree + 1) * fit.weight(x)[:, None]
    wanted, emphasis = function(x) * fit.weight(x), np.ones_like(x)
    for _ in range(200):
        root = np.sqrt(emphasis)
        coefficients = np.linalg.lstsq(powers * root[:, None], wanted * root, rcond=0)[0]
        errors = abs(powers @ coefficients - wanted)
        emphasis *= errors / errors.max() + 1e-3
    return coefficients, errors.max()


def erfcx(t: Array) -> Array:
    x = 2 * (0.5 + t) / (0.5 - t)
    return np.asarray(((1 + 2 * x) * special.erfcx(x) - 1) / (t + 0.5))


def erfinv_centre(t: Array) -> Array:
    y = np.sqrt(-np.expm1(-2.5 - t))
    return np.asarray(special.erfinv(y) / y)


def erfinv_tail(t: Array) -> Array:
    root = 1 / (t + 0.25)
    bell = np.exp(-(root**2))
    return np.asarray(special.erfcinv(bell / (1 + np.sqrt(1 - bell))) / root)


def k_factor(order: float, direction: complex, part: Function, t: Array) -> Array:
    z = direction * 2 / (t + 0.5)
    return part(special.kve(order, z) * np.sqrt(2 * z / np.pi))


def k_factors(name: str, meaning: str, direction: complex, part: Function) -> Fit:
    functions: list[Function] = [partial(k_factor, v, direction, part) for v in (0, 1, 1 / 3)]
    return Fit(name, f"{meaning}, for orders 0, 1 and 1/3", functions, (-0.5, 0.5), 7)


FILES = {
    "elementary": [
        Fit(
            "log1p",
            "(log(1 + t) - t) / t^2",
            [lambda t: (np.log1p(t) - t) / t**2],
            (-0.293, 0.415),
            8,
            abs,
        ),
        Fit(
            "atan",
            "(atan(x) / x - 1) / t, where t = x^2",
            [lambda t: (np.arctan(t**0.5) / t**0.5 - 1) / t],
            (0, 1),
            7,
            abs,
        ),
    ],
    "special": [
        Fit(
            "erfcx",
            "((1 + 2x) erfcx(x) - 1) / r, where r = x / (x + 2) = t + 1/2",
            [erfcx],
            (-0.5, 0.5),
            10,
            lambda t: t + 0.5,
        ),
        Fit(
            "erfinv_centre",
            "erfinv(y) / y, where t = -log(1 - y^2) - 5/2",
            [erfinv_centre],
            (-2.5, 2.5),
            9,
        ),
        Fit(
            "erfinv_tail",
            "erfinv(y) / r, where r^2 = -log(1 - y^2) and t = 1/r - 1/4",
            [erfinv_tail],
            (-0.153, 0.198),
            8,
        ),
        Fit(
            "log_gamma",
            "log gamma(t + 2) / (t (t + 1))",
            [lambda t: special.gammaln(t + 2) / (t * (t + 1))],
            (-1, 1),
            12,
        ),
    ],
    "bessel": [
        k_factors("k", "K(z) e^z sqrt(2z / pi) at z = 2 / (t + 1/2)", 1, np.real),
        k_factors("hankel_real", "Its real part at -iz", -1j, np.real),
        k_factors("hankel_imaginary", "Its imaginary part there", -1j, np.imag),
    ],
}


def glsl(fit: Fit) -> str:
    coefficients, errors = zip(*(minimax(function, fit) for function in fit.functions), strict=True)
    kind = "float" if len(errors) == 1 else f"vec{len(errors)}"
    terms = [", ".join(str(np.float32(c)) for c in row) for row in np.transpose(coefficients)]
    first, *rest = terms if kind == "float" else [f"{kind}({term})" for term in terms]
    low, high = fit.interval
    note = f"{fit.meaning}, for t from {low} to {high}. Error: {max(errors):.0e}."
    lines = [
        fill(note, 100, initial_indent="// ", subsequent_indent="// "),
        f"{kind} fitted_{fit.name}(float t) {{",
        f"  {kind} sum = {first};",
        *(f"  sum = sum * t + {term};".replace("+ -", "- ") for term in rest),
        "  return sum;\n}\n",
    ]
    return "\n".join(lines)


def main() -> None:
    for name, fits in FILES.items():
        parts = ["// Written by tools/fit_polynomials.py.\n", *map(glsl, fits)]
        (FOLDER / f"{name}.glsl").write_text("\n".join(parts))


if __name__ == "__main__":
    main()
