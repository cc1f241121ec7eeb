"""8-bit floats, products with packed weights, and PyTorch's older quantized tensors."""

import io

import pytest
import torch
import torch.nn.functional as F

from closeness import assert_close
from parity import TOLERANCE, assert_matches_cpu, launches, sample, scattered

FLOAT8 = [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz]
# One row, a few, and many on both inner loops.
ROUTES = [(1, torch.bfloat16), (3, torch.float32), (37, torch.float32), (37, torch.float16)]


@pytest.mark.parametrize("dtype", FLOAT8, ids=str)
def test_casts_of_float8_give_the_cpus_bits(dtype):
    every = torch.arange(256, dtype=torch.uint8).view(dtype)
    steps = every.float().sort().values
    ties = (steps[1:] + steps[:-1]) / 2
    far = torch.tensor([1e-40, -1e-9, 465, 6e4, 61440, 3e38, torch.inf, -torch.inf, torch.nan])
    values = torch.cat([steps, ties, ties.nextafter(steps[1:]), ties.nextafter(steps[:-1]), far])

    def function(every, values):
        narrowed = [
            x.to(dtype) for x in (values, values[~values.isnan()].half(), every.view(torch.int8))
        ]
        narrowed.append(values.nan_to_num().to(torch.float8_e5m2).to(dtype))
        return every.float(), every.to(torch.bfloat16), [x.view(torch.uint8) for x in narrowed]

    assert_matches_cpu(
        function, every, scattered(values.abs().copysign(values.nan_to_num())), exact=True
    )


def assert_product(actual, x, weights, bias=None):
    wanted = F.linear(x.double(), weights.double(), None if bias is None else bias.double())
    assert_close(actual.cpu(), wanted.to(x.dtype), TOLERANCE[x.dtype])


def is_in_place(function, *arguments):
    return all(name.startswith("vk::matrix/") for name in launches(function, *arguments))


@pytest.mark.parametrize(("rows", "dtype"), ROUTES, ids=str)
@pytest.mark.parametrize("depth", [160, 13])
def test_int8_weights(depth, rows, dtype, as_gpu, small_tiles):
    as_gpu(**small_tiles)
    x, scales = sample(rows, depth, dtype=dtype), sample(22, dtype=dtype) / 100
    weights = torch.randint(-128, 128, (22, depth), dtype=torch.int8)
    arguments = x.vk(), weights.vk(), scattered(scales.vk())
    assert_product(torch._weight_int8pack_mm(*arguments), x, weights * scales.double()[:, None])
    assert is_in_place(torch._weight_int8pack_mm, *arguments) == (depth == 160)


@pytest.mark.parametrize(("rows", "dtype"), ROUTES, ids=str)
@pytest.mark.parametrize(("columns", "group"), [(72, 32), (13, 128)])
def test_int4_weights(columns, group, rows, dtype, as_gpu, small_tiles):
    as_gpu(**small_tiles)
    x, pairs = sample(rows, 256, dtype=dtype), sample(256 // group, columns, 2, dtype=dtype)
    levels = torch.randint(16, (columns, 256), dtype=torch.uint8)
    packed = torch._convert_weight_to_int4pack((levels[:, ::2] << 4 | levels[:, 1::2]).vk(), 4)
    assert packed.shape == (-(-columns // 8), 4, 32, 2)
    scale, zero = pairs.double().permute(2, 1, 0).repeat_interleave(group, 2)
    arguments = x.vk(), packed, group, pairs.vk()
    assert_product(torch._weight_int4pack_mm(*arguments), x, (levels.double() - 8) * scale + zero)
    assert is_in_place(torch._weight_int4pack_mm, *arguments)


@pytest.mark.parametrize(("rows", "dtype"), ROUTES, ids=str)
@pytest.mark.parametrize("depth", [128, 35])
def test_weights_with_codes(depth, rows, dtype, as_gpu, small_tiles):
    as_gpu(**small_tiles)
    x, bias, codes = sample(rows, depth, dtype=dtype), sample(10, dtype=dtype), sample(16)
    levels, scales = torch.randint(16, (10 * depth,), dtype=torch.uint8), sample(20)
    weights = codes[levels.long()] * scales.repeat_interleave(64)[: len(levels)]
    packed = levels[::2] << 4 | levels[1::2]
    tensors = [tensor.vk() for tensor in (x, packed, scales, codes)]
    assert_product(
        torch.ops.torch_vk.linear_4bit(*tensors, 64, 10, bias.vk()), x, weights.view(10, -1), bias
    )


@pytest.mark.parametrize(("rows", "depth"), [(1, 64), (40, 96), (5, 7)])
@pytest.mark.parametrize("dtype", FLOAT8[:2], ids=str)
def test_scaled_products(dtype, rows, depth, as_gpu, small_tiles):
    as_gpu(**small_tiles)
    a, b = sample(rows, depth).to(FLOAT8[0]), sample(24, depth).to(dtype)
    bias = sample(24, dtype=torch.bfloat16)
    for scale_a, scale_b in [(sample(), sample(1)), (sample(rows, 1), sample(1, 24))]:
        tensors = [x.vk() for x in (a, b.T, scale_a, scale_b, bias)]
        actual = torch._scaled_mm(*tensors, out_dtype=torch.float32)
        assert_product(actual, a.float() * scale_a, b.float() * scale_b.view(-1, 1), bias)
    out = torch.empty(0, dtype=dtype, device="vk")
    torch._scaled_mm(*tensors, torch.tensor(4.0, device="vk"), dtype, out=out)
    assert torch.equal(out.view(torch.uint8), (actual / 4).to(dtype).view(torch.uint8))


def test_bad_calls_with_packed_weights():
    x = torch.ones(2, 64, device="vk")
    packed = torch._convert_weight_to_int4pack(x.new_ones(8, 32, dtype=torch.uint8), 2)
    calls = [
        lambda: torch._convert_weight_to_int4pack(x, 2),
        lambda: torch._convert_weight_to_int4pack(x.byte(), 3),
        lambda: torch._weight_int4pack_mm(x, packed, 0, x.new_ones(2, 8, 2)),
        lambda: torch._weight_int4pack_mm(x, packed, 32, x.new_ones(1, 8, 2)),
        lambda: torch._weight_int4pack_mm(x, packed, 32, x.new_ones(2, 9, 2)),
        lambda: torch._weight_int4pack_mm(x.repeat(1, 2), packed, 64, x.new_ones(2, 8, 2)),
        lambda: torch._weight_int8pack_mm(x, x.char(), x[0]),
        lambda: torch._weight_int8pack_mm(x, x.char().T, x[0]),
        lambda: torch.ops.torch_vk.linear_4bit(x, x.byte(), x[0], x[0, :16], 64, 5, None),
        lambda: torch.ops.torch_vk.dequantize_blocks(
            x.byte(), x[:, 0], x[0, :16], 64, 129, x.dtype
        ),
    ]
    for call in calls:
        with pytest.raises(RuntimeError):
            call()


def quantized(x, per_channel):
    if per_channel:
        scales, zeros = torch.tensor([0.1, 0.2, 0.05]), torch.tensor([3, 0, -7])
        return torch.quantize_per_channel(
            x, scales.to(x.device), zeros.to(x.device), 1, torch.qint8
        )
    return torch.quantize_per_tensor(x, 0.03, 100, torch.quint8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("per_channel", [False, True])
def test_quantized_tensors_move_and_dequantize(per_channel):
    on_host = quantized(sample(4, 3, 5), per_channel)
    there = on_host.to("vk")
    assert there.is_vk and there.is_quantized and "vk:0" in repr(there)
    assert torch.equal(there.clone().cpu(), on_host)
    assert torch.equal(there.int_repr().cpu(), on_host.int_repr())
    torch.testing.assert_close(there[1:].dequantize().cpu(), on_host[1:].dequantize())
    torch.save(there, file := io.BytesIO())
    file.seek(0)
    assert torch.equal(torch.load(file).cpu(), on_host)


@pytest.mark.fallback
@pytest.mark.filterwarnings("ignore")
def test_other_operators_of_quantized_tensors_take_the_counted_route():
    def function(x):
        q = quantized(x, per_channel=False)
        results = q.relu(), torch.cat([q, q]), q.clone().relu_(), q.clone().copy_(x * 2)
        return [y.dequantize() for y in (*results, quantized(x, per_channel=True))], q > 0.5

    assert_matches_cpu(function, sample(4, 3))
    assert {"aten::relu", "aten::quantize_per_tensor"} <= torch.vk.fallbacks().keys()
