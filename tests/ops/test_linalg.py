import itertools

import pytest
import torch
from torch import linalg

from parity import assert_matches_cpu, assert_raises_like_cpu, sample, scattered

pytestmark = pytest.mark.filterwarnings("ignore:.*is deprecated in favor of")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


# Doubles keep rounding from changing a pivot, and leave the tolerance to expose real faults.
DOUBLES = [torch.float64, slow(torch.complex128)]
SINGLES = [torch.float32, slow(torch.complex64)]
SHAPES = [(1, 1), (300, 3, 3), (300, 20), (17_000, 3), (2, 0, 3)]
SHAPES += [slow((2, 70, 70)), slow((40, 7)), slow((7, 40))]


def well_conditioned(*shape, dtype=torch.float32):
    order = shape[-1]
    return sample(*shape, dtype=dtype) / order + 3 * torch.eye(order)


def positive_definite(*shape, dtype=torch.float32):
    root = well_conditioned(*shape, dtype=dtype)
    return root @ root.mH


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("shape", SHAPES)
def test_lu_has_lapacks_pivots(shape, dtype):
    assert_matches_cpu(linalg.lu_factor_ex, sample(*shape, dtype=dtype))


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("shape", SHAPES)
def test_qr_has_lapacks_signs(shape, dtype):
    assert_matches_cpu(lambda a: (torch.geqrf(a), linalg.qr(a)), sample(*shape, dtype=dtype))


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (300, 3, 3), slow((2, 70, 70))])
def test_cholesky(shape, upper, dtype):
    def factor_and_use(a, b):
        root = linalg.cholesky(a, upper=upper)
        return root, torch.cholesky_solve(b, root, upper), torch.cholesky_inverse(root, upper)

    a = positive_definite(*shape, dtype=dtype)
    unread = torch.full_like(a, torch.nan)
    a += unread.tril(-1) if upper else unread.triu(1)
    assert_matches_cpu(factor_and_use, a, sample(shape[-1], 2, dtype=dtype))


@pytest.mark.parametrize("dtype", SINGLES)
@pytest.mark.parametrize(
    "function",
    [
        linalg.inv,
        linalg.det,
        linalg.slogdet,
        lambda a: linalg.lu(a)[1:],
        linalg.qr,
        linalg.matrix_exp,
        lambda a: linalg.solve(a, a.mT[0], left=False),
        lambda a: linalg.cholesky(a @ a.mH),
        linalg.svdvals,
        linalg.eigvalsh,
        linalg.pinv,
    ],
)
def test_single_precision_and_gradients(function, dtype):
    a = well_conditioned(2, 4, 4, dtype=dtype) + torch.arange(4).diag()
    assert_matches_cpu(function, scattered(a.flip(-2)), grad=True)


@pytest.mark.parametrize(
    ("upper", "left", "unit"), list(itertools.product([False, True], repeat=3))
)
def test_triangular_solve_in_blocks(upper, left, unit):
    a = well_conditioned(70, 70, dtype=torch.float64)
    b = sample(2, 70, 5, dtype=torch.float64)
    assert_matches_cpu(
        lambda a, b: linalg.solve_triangular(a, b, upper=upper, left=left, unitriangular=unit),
        a,
        b if left else b.mT,
    )


@pytest.mark.parametrize("left", [False, True])
def test_solvers_apply_lazy_bits(left):
    views = [torch.clone, torch.conj, torch.adjoint, torch._neg_view]

    def solve_all(a, b):
        return [
            linalg.solve_triangular(first(a), second(b), upper=True, left=left)
            for first, second in itertools.product(views, views)
        ] + [linalg.lu_solve(*linalg.lu_factor(a), b, left=left, adjoint=x) for x in (False, True)]

    a = well_conditioned(3, 3, dtype=torch.complex64)
    assert_matches_cpu(solve_all, a, sample(3, 3, dtype=torch.complex64))


@pytest.mark.parametrize(("left", "transpose"), list(itertools.product([False, True], repeat=2)))
@pytest.mark.parametrize(("dtype", "rows"), [slow(torch.float64, 140), (torch.complex64, 5)])
def test_reflectors_apply_in_order(dtype, rows, left, transpose):
    factors, tau = torch.geqrf(sample(rows, rows - 2, dtype=dtype))
    other = sample(rows, 3, dtype=dtype)
    assert_matches_cpu(torch.ormqr, factors, tau, other if left else other.mT, left, transpose)


@pytest.mark.parametrize("place", [0, 20, 39])
def test_info_names_the_first_bad_pivot(place):
    a = positive_definite(2, 40, 40)
    a[1, :, [place, 39]] = 0
    a[1, [place, 39]] = 0
    assert_matches_cpu(lambda a: (linalg.cholesky_ex(a).info, linalg.lu_factor_ex(a)), a)


def test_triangular_solve_converts_the_right_side():
    a, b = well_conditioned(3, 3), sample(3, 2, dtype=torch.float64)
    assert_matches_cpu(lambda a, b: linalg.solve_triangular(a, b, upper=True), a, b)


@pytest.mark.parametrize("adjoint", [False, True])
def test_many_swaps_keep_their_order(adjoint):
    factors = torch.eye(300, dtype=torch.float64)
    pivots, b = torch.randint(1, 301, (300,)).int(), sample(300, 5, dtype=torch.float64)
    assert_matches_cpu(lambda *x: linalg.lu_solve(*x, adjoint=adjoint), factors, pivots, b)


def test_dependent_rows_cancel_exactly():
    a = torch.arange(1.0, 200).view(-1, 1, 1) * torch.tensor([[1.0, 2], [2, 4]])
    assert linalg.det(a.to("vk")).cpu().eq(0).all()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_norms_neither_overflow_nor_vanish(scale):
    scales = torch.tensor([scale, 1 / scale, scale])
    assert_matches_cpu(lambda a, scales: linalg.qr(a * scales).R / scales, sample(5, 3), scales)


def test_huge_norm_is_not_scaled_to_nothing():
    assert not linalg.matrix_exp(torch.tensor([[3e38, 0], [0, 1]], device="vk"))[0, 0].isfinite()


def test_each_matrix_exponential_has_its_own_scale():
    a = sample(5, 6, 6, dtype=torch.float64)
    a = (a - a.mT) * torch.tensor([0, 1e-3, 1, 30, 1]).view(-1, 1, 1)
    a[4, 2, 3] = torch.inf
    assert_matches_cpu(linalg.matrix_exp, a)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_matrix_exponential_rounds_once(dtype):
    a = sample(4, 4, dtype=dtype)
    expected = linalg.matrix_exp(a.float()).to(dtype)
    torch.testing.assert_close(linalg.matrix_exp(a.to("vk")).cpu(), expected)


@pytest.mark.parametrize(
    ("dtype", "hermitian"),
    [(torch.float64, False), slow(torch.complex128, False), slow(torch.complex128, True)],
)
@pytest.mark.parametrize("shape", [(1, 1), (40, 4, 4), (2, 30, 30), slow((300, 300))])
def test_ldl_has_lapacks_pivots(shape, dtype, hermitian):
    def factor_and_solve(a, b):
        factors, pivots, info = linalg.ldl_factor_ex(a, hermitian=hermitian)
        return factors, pivots, info, linalg.ldl_solve(factors, pivots, b, hermitian=hermitian)

    a = sample(*shape, dtype=dtype)
    a = a + (a.mH if hermitian else a.mT)
    assert shape[-1] == 1 or linalg.ldl_factor(a, hermitian=hermitian).pivots.lt(0).any()
    assert_matches_cpu(factor_and_solve, a, sample(shape[-1], 2, dtype=dtype))


def test_ldl_names_the_first_zero_pivot():
    a = positive_definite(6, 6, dtype=torch.float64)
    a[[2, 4]] = a[:, [2, 4]] = 0
    assert_matches_cpu(linalg.ldl_factor_ex, a)


def test_ldl_solve_refuses_pivots_out_of_range():
    a = torch.eye(3, device="vk")
    with pytest.raises(RuntimeError, match=r"[Pp]ivots"):
        linalg.ldl_solve(a, torch.tensor([1, -9, -9], device="vk").int(), a).cpu()


NARROWEST = dict.fromkeys(["cholesky_panel_width", "panel_width", "substitution_order"], 4)
NARROWEST |= dict.fromkeys(["cholesky_strip_width", "substitution_columns"], 1)
WIDEST = {"substitution_order": 256, "substitution_columns": 16}


@pytest.mark.parametrize(
    ("changes", "dtype"),
    [
        (NARROWEST | {"panel_registers": 16, "use_subgroups": 0}, torch.float64),
        slow({}, torch.float64),
        slow(WIDEST, torch.complex128),
    ],
)
def test_panels_of_any_size(changes, dtype, as_gpu):
    def factor_and_solve(a, square):
        return linalg.lu_factor(a), torch.geqrf(a), linalg.cholesky(square), linalg.inv(square)

    as_gpu(**changes, unroll_matrix_loops=0)
    order = 11 if changes.get("panel_width") else 140
    a, square = sample(2, 300, order, dtype=dtype), positive_definite(order, order, dtype=dtype)
    assert_matches_cpu(factor_and_solve, a, square)


SINGULAR = torch.ones(3, 3)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (linalg.inv, [SINGULAR]),
        (linalg.solve, [SINGULAR, SINGULAR]),
        (linalg.cholesky, [SINGULAR]),
        (torch.cholesky_inverse, [SINGULAR.triu(1)]),
        (torch.cholesky_solve, [SINGULAR[:2], SINGULAR]),
        (linalg.lu_factor, [SINGULAR.half()]),
        (linalg.lu_factor, [SINGULAR.long()]),
        (lambda a: linalg.lu_factor_ex(a, pivot=False), [SINGULAR]),
        (linalg.lu_solve, [SINGULAR, torch.tensor([1, 4, 3]).int(), SINGULAR]),
        (torch.lu_unpack, [SINGULAR, torch.tensor([1, 0, 3]).int()]),
        (linalg.matrix_exp, [SINGULAR[:2]]),
        (linalg.qr, [SINGULAR.bfloat16()]),
    ],
)
def test_bad_calls(function, arguments):
    assert_raises_like_cpu(function, *arguments)
