"""eigh, the SVD, and what is built on them. Vectors are not unique, so they must reconstruct."""

import pytest
import torch
from torch import linalg

from parity import assert_matches_cpu, assert_raises_like_cpu, launches, place, sample, scattered


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


DTYPES = [torch.float32, slow(torch.complex64), slow(torch.float64), slow(torch.complex128)]
# Jacobi's method takes the first, and divide and conquer the others.
ORDERS = [13, 37, slow(90)]


def wide(tensor):
    return tensor.cpu().to(torch.complex128)


def assert_within_rounding(actual, expected, like):
    """In the norm of each matrix."""
    bound = (8 + min(like.shape[-2:]) ** 0.5) * torch.finfo(like.dtype).eps
    errors = linalg.matrix_norm(actual - expected)
    assert (errors <= bound * linalg.matrix_norm(expected)).all()


def assert_same_values(actual, expected, like):
    assert_within_rounding(wide(actual)[..., None], wide(expected)[..., None], like)


def assert_orthonormal(columns):
    gram = wide(columns).mH @ wide(columns)
    assert_within_rounding(gram, wide(torch.eye(gram.shape[-1])), columns)


def check_eigh(a, triangle="L"):
    unread = torch.full_like(a, torch.nan)
    given = place(scattered(a + (unread.triu(1) if triangle == "L" else unread.tril(-1))), "vk")
    values, vectors = linalg.eigh(given, triangle)
    assert values.cpu().diff().ge(0).all()
    assert_same_values(linalg.eigvalsh(given, triangle), linalg.eigvalsh(wide(a)), a)
    assert_orthonormal(vectors)
    assert_within_rounding(
        wide(vectors) * wide(values)[..., None, :] @ wide(vectors).mH, wide(a), a
    )


def check_svd(a, full_matrices=False):
    given = place(scattered(a), "vk")
    u, values, vh = linalg.svd(given, full_matrices)
    assert values.cpu().diff().le(0).all() and values.cpu().ge(0).all()
    assert_same_values(linalg.svdvals(given), linalg.svdvals(wide(a)), a)
    assert_orthonormal(u)
    assert_orthonormal(vh.mH)
    order = values.shape[-1]
    product = wide(u)[..., :order] * wide(values)[..., None, :] @ wide(vh)[..., :order, :]
    assert_within_rounding(product, wide(a), a)


def hard_matrices(order, dtype):
    """A batch of Hermitian matrices that trouble one method or another."""
    steps = torch.arange(order, dtype=torch.float64)
    basis = linalg.qr(sample(order, order, dtype=torch.promote_types(dtype, torch.float64))).Q
    spectra = [
        steps % 3 - 1,
        steps.eq(0) * 1.0,
        1 + steps * 3 * torch.finfo(dtype).eps,
        torch.logspace(0, -20, order, dtype=torch.float64),
        (steps // 2 + 1) * (-1) ** steps,
    ]
    band = torch.ones(order - 1).diag(1) + torch.ones(order - 1).diag(-1)
    wilkinson = band + (steps - order // 2).abs().diag()
    noise = sample(order, order, dtype=dtype)
    matrices = [basis * spectrum @ basis.mH for spectrum in spectra]
    matrices += [band, wilkinson, band * 0, band * 0 + 1, steps.flip(0).diag()]
    matrices += [noise * scale for scale in (1, 1e-30, 1e30)]
    batch = torch.stack([matrix.to(dtype) for matrix in matrices])
    return (batch + batch.mH) / 2


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [1, 2, *ORDERS])
def test_eigh_of_hard_matrices(order, dtype):
    check_eigh(hard_matrices(order, dtype), "LU"[order % 3 % 2])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [1, 2, *ORDERS])
def test_svd_of_hard_matrices(order, dtype):
    matrices = hard_matrices(order, dtype)
    check_svd(torch.cat([matrices, matrices.roll(1, 2), matrices.triu()]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("full_matrices", [False, True])
@pytest.mark.parametrize("shape", [(70, 4, 3), (2, 3, 2, 13), (40, 3), (18, 40)])
def test_svd_of_oblong_matrices(shape, full_matrices, dtype):
    check_svd(sample(*shape, dtype=dtype), full_matrices)


@pytest.mark.parametrize(
    "changes",
    [{"jacobi_order": 4, "condense_elements_per_thread": 1, "use_subgroups": 0}, slow({})],
)
def test_teams_and_leaves_of_any_size(changes, as_gpu):
    as_gpu(**changes, unroll_matrix_loops=0)
    a = hard_matrices(9 if changes else 70, torch.float32)
    check_eigh(a)
    assert_same_values(linalg.svdvals(a.to("vk")), linalg.svdvals(wide(a)), a)


@pytest.mark.parametrize("function", [linalg.eigh, linalg.svd])
def test_small_matrices_take_one_launch(function):
    names = launches(function, sample(70, 4, 4).to("vk"))
    assert sum("linalg" in name or "jacobi" in name for name in names) == 1


def test_small_singular_values_of_scaled_columns_keep_their_digits():
    a = sample(4, 4) * torch.tensor([1, 1e-6, 1e-12, 1e-18])
    expected = linalg.svdvals(a.double()).float()
    torch.testing.assert_close(linalg.svdvals(a.to("vk")).cpu(), expected, rtol=1e-4, atol=0)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 2, 2)])
def test_empty_matrices(shape):
    def solve(a, b):
        return linalg.svd(a), linalg.eigh(a[..., :0, :0]), linalg.lstsq(a, b)

    assert_matches_cpu(solve, sample(*shape), sample(*shape[:-1], 2))


def test_gradients_that_no_sign_changes():
    def polar_factor_and_root(a):
        u, _, vh = linalg.svd(a, full_matrices=False)
        values, vectors = linalg.eigh(a.mT @ a)
        return u @ vh, vectors * values.sqrt() @ vectors.mT

    assert_matches_cpu(polar_factor_and_root, sample(4, 3) + 3 * torch.eye(4, 3), grad=True)


def test_second_derivatives_of_singular_values():
    def gradient(a):
        return torch.autograd.grad(linalg.svdvals(a).pow(3).sum(), a, create_graph=True)

    assert_matches_cpu(gradient, sample(4, 3), grad=True)


@pytest.mark.parametrize("hermitian", [False, True])
@pytest.mark.parametrize("rank", [0, 1, 5])
def test_rank_deficient(rank, hermitian):
    def rank_and_inverse(a):
        return linalg.matrix_rank(a, hermitian=hermitian), linalg.pinv(a, hermitian=hermitian)

    half = sample(8, 12, rank)
    assert_matches_cpu(rank_and_inverse, -half @ half.mT)


@pytest.mark.parametrize("dtype", [torch.float32, slow(torch.complex128)])
@pytest.mark.parametrize("driver", [None, "gels", "gelsd"])
@pytest.mark.parametrize(
    ("shape", "sides"), [((40, 13), (40,)), ((2, 13, 40), (2, 13)), ((2, 1, 40, 3), (1, 3, 40, 2))]
)
def test_least_squares(shape, sides, driver, dtype):
    a, b = sample(*shape, dtype=dtype), sample(*sides, dtype=dtype)
    assert_matches_cpu(lambda a, b: linalg.lstsq(a, b, driver=driver), a, b)


@pytest.mark.filterwarnings("ignore:An output with one or more elements was resized")
def test_least_squares_empties_the_outputs_that_a_driver_lacks():
    out = sample(3), sample(2), torch.tensor(7), sample(3)
    assert_matches_cpu(lambda a, out: linalg.lstsq(a, a[:, 0], out=out), sample(40, 3), out)


@pytest.mark.parametrize("driver", ["gelsy", "gelsd"])
@pytest.mark.parametrize("transposed", [False, True])
def test_least_squares_of_dependent_columns_is_shortest(transposed, driver):
    a = sample(40, 2) @ sample(2, 13)
    a = a.T if transposed else a
    b = sample(len(a), 2)
    expected = linalg.lstsq(a, b, driver="gelsd")
    actual = linalg.lstsq(a.to("vk"), b.to("vk"), driver=driver)
    assert actual.rank.item() == 2 and actual.residuals.numel() == 0
    torch.testing.assert_close(actual.solution.cpu(), expected.solution)


@pytest.mark.fallback
@pytest.mark.parametrize("order", [3, 37])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@pytest.mark.parametrize("function", [linalg.eigvalsh, linalg.svdvals])
def test_matrices_that_are_not_finite(function, bad, order):
    a = sample(2, order, order)
    a[1, -1, 0] = bad
    try:
        function(a)
    except linalg.LinAlgError:
        assert_raises_like_cpu(function, a)
    else:
        assert_matches_cpu(function, a)


@pytest.mark.fallback
def test_large_matrices_may_go_to_the_cpu(as_gpu):
    as_gpu(spectrum_max_order=2)
    before = torch.vk.fallbacks()
    assert_matches_cpu(linalg.eigh, sample(3, 3), exact=True)
    assert torch.vk.fallbacks() != before


SINGULAR = torch.tensor([[1.0, 0], [1, 0], [0, 0]])


@pytest.mark.fallback
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda a, b: linalg.lstsq(a, b, driver="gels"), [SINGULAR, SINGULAR]),
        (lambda a, b: linalg.lstsq(a, b, driver="other"), [SINGULAR, SINGULAR]),
        (linalg.lstsq, [SINGULAR, SINGULAR[:2]]),
        (linalg.lstsq, [SINGULAR, SINGULAR[None]]),
        (linalg.lstsq, [SINGULAR, SINGULAR.double()]),
        (linalg.lstsq, [SINGULAR.half(), SINGULAR.half()]),
        (linalg.lstsq, [SINGULAR.expand(2, 3, 2), SINGULAR.expand(3, 3, 2)]),
        (lambda a: linalg.svd(a, driver="gesvd"), [SINGULAR]),
        (linalg.eigh, [SINGULAR]),
    ],
)
def test_bad_calls(function, arguments):
    assert_raises_like_cpu(function, *arguments)
