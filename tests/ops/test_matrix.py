import pytest
import torch

from parity import (
    FLOATS,
    INTEGERS,
    assert_matches_cpu,
    assert_raises_like_cpu,
    launches,
    sample,
    scattered,
    transposed,
)

INNER_LOOPS = [torch.float32, torch.float16]


def misaligned(tensor):
    return tensor.new_ones(tensor.numel() + 1)[1:].view(tensor.shape).copy_(tensor)


def broadcast(tensor):
    return tensor[:1].expand_as(tensor)


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, torch.complex64, torch.complex128])
def test_every_dtype(dtype):
    bias, a, b = (sample(*shape, dtype=dtype) for shape in [(19,), (21, 35), (35, 19)])
    assert_matches_cpu(lambda *x: torch.addmm(*x, beta=2, alpha=3), bias, a, b)
    assert_matches_cpu(torch.dot, a[0], a[1])


@pytest.mark.parametrize("dtype", INNER_LOOPS)
@pytest.mark.parametrize(
    ("m", "n", "k"),
    [
        (1, 1, 1),
        (3, 3, 3),
        (1, 70, 300),
        (70, 1, 300),
        (40, 50, 1),
        (1, 1, 40_000),
        (9, 10, 3000),
        (1200, 8, 24),
        (8, 248, 24),
        (250, 251, 37),
        (1272, 120, 40),
    ],
)
def test_sizes_around_tiles_and_splits(m, n, k, dtype):
    assert_matches_cpu(torch.mm, sample(m, k, dtype=dtype), sample(k, n, dtype=dtype))


@pytest.mark.parametrize("dtype", INNER_LOOPS)
@pytest.mark.parametrize("layout", [torch.clone, transposed, misaligned, scattered, broadcast])
def test_operand_layouts(layout, dtype):
    a, b = sample(56, 40, dtype=dtype), sample(40, 24, dtype=dtype)
    assert_matches_cpu(torch.mm, layout(a), layout(b))


@pytest.mark.parametrize("dtype", INNER_LOOPS)
@pytest.mark.parametrize("depth", [24, 1024])
@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("step", [1, 2])
def test_output_view_leaves_its_surroundings(step, transpose, depth, dtype):
    def into_view(room, a, b):
        view = room.mT if transpose else room
        view[4:16, 4 : 4 + 12 * step : step].addmm_(a, b, beta=0.5)
        return room

    shapes = [(32, 32), (12, depth), (depth, 12)]
    assert_matches_cpu(into_view, *(sample(*shape, dtype=dtype) for shape in shapes))


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (torch.addmm, [(20, 1), (20, 12), (12, 28)]),
        (torch.addmm, [(), (20, 12), (12, 28)]),
        (torch.bmm, [(3, 20, 12), (3, 12, 28)]),
        (torch.bmm, [(700, 3, 3), (700, 3, 3)]),
        (torch.baddbmm, [(2, 1, 8), (2, 8, 900), (2, 900, 8)]),
        (torch.addmv, [(1,), (20, 12), (12,)]),
        (torch.addmv, [(20,), (20, 900), (900,)]),
        (torch.mv, [(20, 12), (12,)]),
        (torch.dot, [(33,), (33,)]),
        (torch.vdot, [(33,), (33,)]),
        (torch.mm, [(4, 0), (0, 5)]),
        (torch.mm, [(0, 4), (4, 5)]),
        (torch.addmm, [(5,), (4, 0), (0, 5)]),
        (torch.baddbmm, [(5,), (2, 4, 0), (2, 0, 5)]),
        (torch.addmv, [(4,), (4, 0), (0,)]),
        (torch.dot, [(0,), (0,)]),
    ],
)
def test_operators_and_gradients(function, shapes):
    assert_matches_cpu(function, *(sample(*shape) for shape in shapes), grad=True)


def test_zero_factor_hides_nan():
    nan, a = torch.full((8, 8), torch.nan), sample(8, 8)
    assert_matches_cpu(lambda *x: torch.addmm(*x, beta=0), nan, a, a)
    assert_matches_cpu(lambda *x: torch.addmm(*x, alpha=0), a, nan, a)
    assert_matches_cpu(lambda *x: torch.addmv(*x, beta=0), nan[0], a, a[0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64])
def test_zero_alpha_shows_nan_where_the_cpu_does(dtype):
    nan, a = torch.full((2, 8, 8), torch.nan, dtype=dtype), sample(2, 8, 8, dtype=dtype)
    assert_matches_cpu(lambda *x: torch.baddbmm(*x, alpha=0).isnan(), a, nan, a)
    assert_matches_cpu(lambda *x: torch.addmv(*x, alpha=0).isnan(), a[0, 0], nan[0], a[0, 0])


def test_zero_alpha_hides_nan_in_small_products_too():
    nan, a = torch.full((2, 2, 2), torch.nan, device="vk"), sample(2, 2, 2).vk()
    assert torch.equal(torch.baddbmm(a, nan, a, alpha=0), a)


@pytest.mark.parametrize("view", [torch.conj, torch._neg_view])
@pytest.mark.parametrize(("size", "depth"), [(3, 3), (40, 20), (9, 1000)])
def test_lazy_bits(size, depth, view):
    def products(bias, a, b):
        scaled = torch.addmm(view(bias), a, view(b), beta=2j, alpha=1 - 1j)
        into_view = torch.mm(view(a), b, out=view(torch.empty_like(scaled)))
        return scaled, into_view.clone(), view(a[0]).dot(a[1]), view(a[0]).vdot(a[1])

    shapes = [(size,), (size, depth), (depth, size)]
    assert_matches_cpu(products, *(sample(*shape, dtype=torch.complex64) for shape in shapes))


def test_infinite_complex_addend_survives():
    a = torch.ones(2, 2, dtype=torch.complex64)
    assert_matches_cpu(torch.addmm, torch.tensor(complex(torch.inf, 1)), a, a)


def test_negative_bit_on_matrix_hardware():
    a = sample(16, 16, dtype=torch.float16)
    assert_matches_cpu(lambda a: torch._neg_view(a) @ a, a)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8])
def test_int_mm_sums_in_32_bits(dtype):
    a, b = torch.randint(-128, 128, (2, 20, 600))
    a, b = a.to(dtype), b.mT.to(torch.int8)
    # Not against the CPU's own, which takes uint8 only in later versions.
    torch.testing.assert_close(torch._int_mm(a.vk(), b.vk()).cpu(), a.int() @ b.int())


@pytest.mark.parametrize("dtype", [torch.float32, torch.int8, torch.complex64])
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (torch.addbmm, [(5,), (3, 4, 2), (3, 2, 5)]),
        (lambda *x: torch.addr(*x, beta=2, alpha=3), [(4, 1), (4,), (5,)]),
        (lambda *x: torch.linalg.cross(*x, dim=0), [(3, 1), (3, 7)]),
        (torch.trace, [(4, 6)]),
    ],
)
def test_short_products(function, shapes, dtype):
    assert_matches_cpu(function, *(scattered(sample(*shape, dtype=dtype)) for shape in shapes))


@pytest.mark.parametrize("use_gelu", [False, True])
def test_addmm_activation(use_gelu):
    operands = sample(3, 4, 4).unbind()
    assert_matches_cpu(lambda *x: torch._addmm_activation(*x, use_gelu=use_gelu), *operands)


def test_linear_combination():
    terms = sample(3, 2, 4, dtype=torch.complex64)
    assert_matches_cpu(torch._compute_linear_combination, terms, sample(5, 3))


@pytest.mark.parametrize("dtype", INNER_LOOPS)
def test_nan_and_infinity_stay_in_their_rows(dtype):
    a, b = sample(21, 35, dtype=dtype), sample(35, 19, dtype=dtype)
    a[3, 0], a[20, 34] = torch.nan, torch.inf
    assert_matches_cpu(torch.mm, a, b)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_sums_in_float32(dtype):
    ones = torch.ones(16, 8192, dtype=dtype, device="vk")
    assert (ones @ ones.T).cpu().eq(8192).all()


def test_int64_is_exact():
    assert_matches_cpu(torch.mm, *torch.randint(2**29, (2, 9, 9)))


def test_output_may_be_an_operand():
    a, b = sample(200, 200), sample(200, 200)
    on_device = a.to("vk")
    torch.mm(on_device, b.to("vk"), out=on_device)
    torch.testing.assert_close(on_device.cpu(), a @ b, rtol=1e-4, atol=1e-4)


def test_split_sums_repeat_exactly():
    a = sample(12, 20_000).to("vk")
    assert torch.equal((a @ a.T).cpu(), (a @ a.T).cpu())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    ("m", "n", "k"), [(3, 2, 70), (40, 24, 72), (2, 64, 64), (8, 8, 4096), (2, 3, 0)]
)
def test_float32_sums_of_16_bit_floats(m, n, k, dtype):
    """Only CUDA has out_dtype. The arguments are float32 so that the tolerance is."""

    def products(addend, a, b):
        options, narrow = ({"out_dtype": torch.float32}, dtype) if a.is_vk else ({}, torch.float32)
        a, b = a.to(narrow), b.to(narrow)
        return [
            torch.mm(a[0], b[0], **options),
            torch.bmm(a, b, **options),
            torch.addmm(addend.to(narrow), a[0], b[0], **options, beta=0.3),
            torch.baddbmm(addend / 3, a, b, **options, alpha=2),
        ]

    tensors = sample(n, dtype=dtype), sample(2, m, k, dtype=dtype), sample(2, k, n, dtype=dtype)
    assert_matches_cpu(products, *(tensor.float() for tensor in tensors))


def test_float32_sums_need_no_wider_operands():
    a, out = torch.full((16, 16), 6e4, device="vk").half(), torch.ones(16, 32, device="vk")
    kernels = launches(lambda: torch.addmm(out[:, ::2], a, a, torch.float32, out=out[:, ::2]))
    assert kernels[-1] == "vk::matrix/gemm.comp<Half>"
    assert out[0, :2].tolist() == pytest.approx([16 * 6e4**2, 1])


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64])
def test_out_dtype_may_repeat_the_operands(dtype):
    a = sample(3, 3, dtype=dtype).vk()
    assert torch.equal(torch.mm(a, a, out_dtype=dtype), a @ a)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.mm(x, x, torch.bfloat16),
        lambda x: torch.mm(x.float(), x.float(), torch.float16),
        lambda x: torch.mm(x, x.bfloat16(), torch.float32),
        lambda x: torch.mm(x, x[:1], torch.float32),
        lambda x: torch.mm(x[0], x, torch.float32),
        lambda x: torch.mm(x, x, torch.float32, out=x.clone()),
        lambda x: torch.bmm(x, x, torch.float32),
        lambda x: torch.bmm(x[None], x.expand(2, 2, 2), torch.float32),
        lambda x: torch.addmm(x.bfloat16(), x, x, torch.float32),
        lambda x: torch.addmm(x.flatten(), x, x, torch.float32, beta=0),
    ],
)
def test_bad_calls_with_out_dtype(call):
    with pytest.raises(RuntimeError, match=r"dtype|expected|multiplied|expand"):
        call(torch.ones(2, 2, dtype=torch.float16, device="vk"))


SQUARE = torch.ones(2, 2)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (torch.mm, [SQUARE, torch.ones(3, 2)]),
        (torch.mm, [SQUARE, SQUARE.double()]),
        (torch.mm, [SQUARE.bool(), SQUARE.bool()]),
        (torch.bmm, [SQUARE[None], SQUARE[None].half()]),
        (torch.addmm, [torch.ones(3), SQUARE, SQUARE]),
        (torch.addmm, [torch.ones(1, 2, 2), SQUARE, SQUARE]),
        (lambda *x: torch.addmm(*x, beta=0), [torch.ones(3), SQUARE, SQUARE]),
        (torch.addmv, [SQUARE[0], SQUARE, SQUARE[0].double()]),
        (lambda *x: torch.addmm(*x, alpha=1j), [SQUARE, SQUARE, SQUARE]),
        (torch._int_mm, [SQUARE.char(), SQUARE.byte()]),
        (torch.trace, [SQUARE[0]]),
        (torch.dot, [SQUARE, SQUARE]),
        (torch.dot, [torch.ones(2), torch.ones(3)]),
        (torch.dot, [SQUARE[0], SQUARE[0].long()]),
        (torch.dot, [SQUARE[0].bool(), SQUARE[0].bool()]),
        (lambda a, out: torch.mm(a, a, out=out.expand(2, 2)), [SQUARE, torch.ones(2)]),
    ],
)
def test_bad_calls(function, arguments):
    assert_raises_like_cpu(function, *arguments)
