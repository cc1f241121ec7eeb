"""Generated kernels against eager mode."""

import random

import pytest
import torch
import torch.nn.functional as F
from torch._inductor.utils import run_and_get_code

from compiling import assert_compiles, generated
from parity import (
    ALL_DTYPES,
    FLOATS,
    INTEGERS,
    SPECIAL,
    assert_matches,
    launches,
    sample,
    scattered,
)


def test_pointwise_operators_and_a_reduction_become_one_kernel():
    arguments = sample(6, 40), sample(40)
    compiled = assert_compiles(lambda x, y: (x + y).sin().mul(y).softmax(1), *arguments)
    assert generated(compiled, *(x.vk() for x in arguments)) == [True]


def test_functions_of_floats_give_the_bits_of_eager_mode():
    unary = "abs acos asinh atan ceil cos digamma erf erfc erfinv exp expm1 i0 lgamma log log1p"
    unary += " neg reciprocal round rsqrt sigmoid sign sqrt tanh trunc isnan isinf signbit"
    binary = "atan2 copysign div fmod hypot maximum minimum pow remainder lt eq logical_xor"

    def function(x, y):
        return [getattr(torch, name)(x) for name in unary.split()] + [
            getattr(torch, name)(x, y) for name in binary.split()
        ]

    special = torch.tensor(SPECIAL)
    assert_compiles(function, *torch.cartesian_prod(special, special).T.clone(), exact=True)


def test_integers_wrap_around_and_divide_as_in_eager_mode():
    def function(*pairs):
        return [
            [(x * y * 77 + 100) // y, x % y, x.fmod(y), x << y, x >> y, ~x & y, (-x).abs(), x**3]
            for x, y in pairs
        ]

    pairs = [(sample(36, dtype=dtype), sample(36, dtype=dtype) | 1) for dtype in INTEGERS]
    assert_compiles(function, *pairs, exact=True)


def test_casts_round_as_in_eager_mode():
    def function(*tensors):
        return [x.to(dtype) for x in tensors for dtype in ALL_DTYPES]

    tensors = [sample(8, dtype=dtype).abs() for dtype in (*FLOATS, torch.int64, torch.uint8)]
    assert_compiles(function, *tensors, sample(8, dtype=torch.bool), exact=True)
    assert_compiles(lambda x: (x.view(torch.int32) ^ 77).view(torch.float32), sample(9), exact=True)


@pytest.mark.parametrize("dtype", [torch.uint16, torch.float64])
def test_copies_into_a_dtype_that_generated_code_may_lack(dtype):
    def function(x):
        y = torch.zeros(6, dtype=dtype, device=x.device)
        y[1:5].copy_(x.abs() + 1)
        return y.float() * 2

    assert_compiles(function, sample(4), exact=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.int64, torch.bool])
def test_reductions(dtype, as_gpu):
    def function(x):
        results = [f(x, dim) for dim in (0, 1) for f in (torch.sum, torch.amax, torch.any)]
        numbers = x.int() if dtype is torch.bool else x
        results += [x[:, :9].prod(1), x.amin(), numbers.argmax(1), numbers.argmin(0)]
        return [*results, *(torch.var_mean(x, 1) if x.is_floating_point() else ())]

    assert_compiles(function, sample(37, 300, dtype=dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_vectors_down_columns_along_rows_and_in_branches(dtype, as_gpu):
    def function(x, scale):
        variance, mean = torch.var_mean(x, 0)
        turned = torch.cat([-x[:, 8:], x[:, :8]], 1) + F.pad(x[:, 3:], (3, 0))
        chosen = scale[(x * scale).argmax(0) % 16]
        return (x - mean) * variance.rsqrt(), turned, (x * scale).sum(0), x.softmax(1), chosen

    for rows in (37, 4999):
        assert_compiles(
            function, (sample(rows, 24) * 8).round().to(dtype), sample(24).round().to(dtype)
        )


def test_softmax_of_long_rows_takes_one_pass(as_gpu):
    x = sample(2 * torch.vk.get_device_properties().multi_processor_count + 4, 2052) * 30
    x[0, :1500], x[1], x[2, 9], x[3, 700] = -torch.inf, -torch.inf, torch.inf, torch.nan
    _, (code,) = run_and_get_code(assert_compiles, lambda x: (x.softmax(1), x.log_softmax(1)), x)
    assert "merge_peaks" in code


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(("rows", "depth"), [(70, 24), (16, 2048), (1, 64)])
def test_pointwise_code_is_the_epilogue_of_a_product(rows, depth, dtype, as_gpu):
    def function(x, weight, bias, residual):
        kept = x @ weight.T
        first = kept, kept.sin(), F.linear(x, weight, bias).relu() * bias + residual
        joined = x @ weight.T.flip(1)
        return *first, joined.cos(), torch.cat([joined, x.flip(0) @ weight.T])

    shapes = (rows, depth), (72, depth), (72,), (rows, 72)
    arguments = [sample(*shape).round().clamp(-1, 1).to(dtype) for shape in shapes]
    compiled = assert_compiles(function, *arguments)
    names = launches(compiled, *(x.vk() for x in arguments))
    assert (sum(name.startswith("vk::mm_fused") for name in names) >= 2) == (rows > 1)


@pytest.mark.parametrize("shape", [(3, 48, 20), (2, 12, 7), (5, 7, 9)])
def test_transposed_input(shape):
    x = sample(*shape)
    assert_compiles(lambda x, y: y + x.mT.half(), x, x.mT.half().contiguous(), exact=True)
    assert_compiles(lambda x: (-x, (x * 2).mT.contiguous()), x, exact=True)


def test_activations_and_resizing_give_the_bits_of_eager_mode():
    def function(x):
        tanh = torch.ops.aten.gelu_backward(x, x, approximate="tanh")
        resized = F.interpolate(x.view(1, 1, 1, -1), scale_factor=2.0)
        return F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x), tanh, resized

    x = torch.tensor(SPECIAL)
    assert not all(generated(assert_compiles(function, x, exact=True), x.vk()))


def test_resizing_has_a_gradient():
    def function(x):
        nearest = torch.ops.aten.upsample_nearest2d(x, [7, 9])
        return F.interpolate(x, (5, 3), mode="bilinear"), nearest

    assert_compiles(function, sample(1, 2, 4, 4), grad=True)


def test_transposing_copy_and_one_index():
    def function(x, cache, position):
        cache[:, position] = x[0, :2, :1].cos()
        return x[1:].permute(1, 2, 0).half().contiguous(), cache + 1

    arguments = sample(33, 64, 40), sample(2, 9), torch.tensor([-2])
    compiled = assert_compiles(function, *arguments)
    assert generated(compiled, *(x.vk() for x in arguments)).count(False) == 1


def test_reductions_keep_nan_and_take_the_first_of_equals():
    x = sample(6, 300).round()
    x[0, [7, 200]], x[1], x[2], x[3, 9] = torch.nan, -torch.inf, torch.inf, torch.inf
    assert_compiles(lambda x: (x.max(1), x.min(1), x.var(1), x.argmax()), x)


def test_tensor_that_starts_anywhere():
    compiled = assert_compiles(lambda x: x.mul_(2).sum(1), sample(4, 16))
    x = sample(65).vk()
    assert compiled(x[1:].view(4, 16)).tolist() == pytest.approx(x[1:].view(4, 16).sum(1).tolist())


def test_python_numbers_may_change_and_need_no_cpu_kernel(monkeypatch):
    monkeypatch.setattr("torch._inductor.config.cpp.cxx", ("no-such-compiler",))

    def function(x, factor, on_host):
        return (on_host.exp() * x * factor + len(x) / 3 + torch.arange(len(x), device="vk")).sum()

    compiled = torch.compile(function, fullgraph=True)
    for length, factor in [(5, 0.5), (9, 1.5), (300, 2.5)]:
        arguments = sample(length).vk(), factor, torch.tensor(factor)
        torch.testing.assert_close(compiled(*arguments), function(*arguments))


STEPS = [
    lambda x, y: x + y.tanh(),
    lambda x, y: F.gelu(x) * y[:1],
    lambda x, y: torch.where(y[:, :1] > 0, x, x.flip(1)),
    lambda x, y: x - x.mean(0, keepdim=True),
    lambda x, y: x / (1 + y.abs().amax(1, keepdim=True)),
    lambda x, y: x.softmax(1) * x.shape[1],
    lambda x, y: F.layer_norm(x, x.shape[1:], y[0]),
    lambda x, y: x + y.T.contiguous().T.std(0),
    lambda x, y: torch.cat([x[:, 1:], y[:, :1]], 1),
    lambda x, y: F.pad(x[1:], (0, 0, 1, 0), value=2.0),
    lambda x, y: x.T.reshape(x.shape).roll(3, 1),
    lambda x, y: x * y.gather(1, x.argmax(1, keepdim=True)),
    lambda x, y: x + (x * y).mean(),
]
LENGTHS = [3, 4, 31, 64, 255, 256, 257, 1024, 1028, 2049]


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=[pytest.mark.slow] * (seed not in (0, 1, 5, 6)))
        for seed in range(60)
    ],
)
def test_random_program(seed, as_gpu):
    choose = random.Random(seed)
    steps, dynamic = choose.sample(STEPS, 4), seed % 2 == 1

    def program(x, y):
        for step in steps:
            x, y = step(x, y), x
        return x, y.sum(1)

    def inputs():
        shape = choose.sample([choose.choice(LENGTHS), choose.choice([5, 8, 33])], 2)
        return sample(*shape), choose.choice([scattered, torch.clone])(sample(*shape))

    compiled = assert_compiles(program, *inputs(), grad=True, dynamic=dynamic)
    if dynamic:
        assert_matches(compiled, program, "vk", inputs(), grad=True)


BAD = {
    "subscript": (lambda x, i: x[i] + 1, 9),
    "put": (lambda x, i: x.index_put((i[1:],), x[0]) + 1, 4),
    "gather": (lambda x, i: x.gather(0, i[:, None]).sum(1), 2**32),
    "negative gather": (lambda x, i: x.gather(0, i[:, None]) + 1, -1),
    "negative token": (lambda x, i: F.embedding(i, x) + 1, -1),
    "label": (lambda x, i: F.cross_entropy(x[:2], i), 99),
    "scatter_add": (lambda x, i: x.scatter_add(0, i[:, None], x), 4),
    "offset": (lambda x, i: x[torch.arange(3, device="vk") * len(i) + 999], 0),
    "division": (lambda x, i: x.long() // i[1], 0),
    "assertion": (lambda x, i: (torch._assert_async(i[1] > 0, "too small"), x + 1)[1], 0),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_value_is_a_late_error(name):
    function, value = BAD[name]
    torch.compiler.reset()
    x, chosen = sample(4, 16).vk(), torch.tensor([1, value], device="vk")
    with pytest.raises((IndexError, RuntimeError), match=r"out of bounds|ZeroDivision|too small"):
        torch.compile(function)(x, chosen).cpu()
        torch.vk.synchronize()
    assert x.isfinite().all()


def test_repeated_indices_keep_the_promises_of_eager_mode():
    def function(x, i, values):
        added = x.scatter_add(0, i[:, None].expand_as(values), values.round())
        return x.index_put((i,), values), x.index_add(0, i, values), x[i].sum(0) * 0, added

    arguments = sample(5, 4).round(), torch.randint(5, (999,)), sample(999, 4)
    assert_compiles(function, *arguments, exact=True)


def test_random_numbers_are_fresh_and_follow_the_seed():
    @torch.compile(fullgraph=True)
    def draw(x):
        return F.dropout(x, 0.25), torch.randn_like(x), torch.randint_like(x, 3, 9)

    x = torch.ones(40_000, device="vk")
    first, second = draw(x), draw(x)
    torch.manual_seed(0)
    assert all(map(torch.equal, draw(x), first)) and not any(map(torch.equal, first, second))
    kept, normal, whole = first
    assert kept.ne(0).float().mean().item() == pytest.approx(0.75, abs=0.01)
    assert torch.stack(torch.std_mean(normal)).tolist() == pytest.approx([1, 0], abs=0.02)
    assert whole.unique().tolist() == list(range(3, 9))
