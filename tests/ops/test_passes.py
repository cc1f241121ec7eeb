"""How a GPU passes over large tensors: many loads a thread, in either direction."""

import pytest
import torch
import torch.nn.functional as F

from parity import assert_matches_cpu, channels_last, launches, sample

aten = torch.ops.aten


@pytest.fixture(autouse=True)
def tune():
    """A GPU's table, under which small tensors count as large."""

    def change(**changes):
        large = {"min_vectorized_elements": 0, "elementwise_threads_per_unit": 0}
        torch.ops.torch_vk.set_tuning({"compute_units": 1} | large | changes, software=False)

    change()
    yield change
    torch.ops.torch_vk.set_tuning({})


@pytest.mark.parametrize(
    ("shape", "other", "dtype"),
    [
        ((9004,), (9004,), torch.float32),
        ((4099,), (4099,), torch.float32),
        ((301, 24), (24,), torch.bfloat16),
        ((301, 24), (301, 1), torch.bfloat16),
        ((5, 3, 700), (3, 1), torch.bfloat16),
    ],
    ids=str,
)
def test_slabs_reach_each_element_once(shape, other, dtype):
    def twice(x, y):
        return x.clone().add_(y).add_(y)

    assert_matches_cpu(twice, sample(*shape, dtype=dtype), sample(*other, dtype=dtype), exact=True)


def test_bfloat16_vectors_round_as_the_cpu_does():
    upper = torch.arange(-(2**15), 2**15, dtype=torch.int32)[:, None] << 16
    values = (upper | torch.tensor([1, 0x7FFF, 0x8000, 0xFFFF], dtype=torch.int32)).view(
        torch.float
    )
    assert_matches_cpu(lambda x: x.bfloat16().float(), values, exact=True)


def test_dropout_does_not_depend_on_the_table(tune):
    def draw():
        torch.manual_seed(0)
        return aten.native_dropout(torch.ones(40_000, device="vk"), 0.5, True)[1].cpu()

    mask = draw()
    tune(min_vectorized_elements=1 << 30, elementwise_bytes_per_thread=0)
    assert torch.equal(draw(), mask)
    neighbours = torch.corrcoef(mask.view(-1, 8).T.float())
    assert (neighbours - torch.eye(8)).abs().max() < 0.06


@pytest.mark.parametrize("shape", [(3, 50_004), (2, 20_001), (2_003, 24), (300, 128)], ids=str)
@pytest.mark.parametrize("alternate", [1, 0])
def test_long_reductions(shape, alternate, tune):
    tune(compute_units=4, alternate_sweeps=alternate)
    dim = shape.index(max(shape))
    x = sample(*shape).round()  # so that the largest has equals
    assert_matches_cpu(lambda x: (x.sum(dim), *x.max(dim)), x, exact=True)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
def test_batch_norm(layout):
    def norm(x, weight, bias):
        running = torch.ones(2, 12, device=x.device)
        return F.batch_norm(x, *running, weight, bias, training=True), running

    tensors = layout(sample(9, 12, 36, 34) + 3), sample(12), sample(12)
    assert_matches_cpu(norm, *tensors, grad=True)
    names = launches(norm, *(t.vk() for t in tensors))
    assert len(names) <= 4  # one fills the running statistics


@pytest.mark.parametrize(
    ("shape", "dim", "threads"),
    [((3, 9001), 1, 256), ((2, 20_000), 1, 1024), ((2, 300, 40), 1, 256), ((70, 21), 1, 256)],
    ids=str,
)
def test_softmax_in_batches(shape, dim, threads, tune):
    tune(long_row_threads=threads)
    x = sample(*shape)
    x[0, : shape[1] // 2] = -torch.inf
    assert_matches_cpu(lambda x: x.softmax(dim), x, grad=True)


def test_layer_norm_in_batches():
    tensors = sample(3, 9001), sample(9001)
    assert_matches_cpu(lambda x, weight: F.layer_norm(x, [9001], weight), *tensors, grad=True)


@pytest.mark.parametrize(
    ("norm", "parameters", "shape"),
    [(F.layer_norm, 2, (1, 8)), (F.layer_norm, 2, (301, 96)), (F.rms_norm, 1, (7, 3000))],
)
def test_norms_sum_their_parameters_gradients_on_the_way(norm, parameters, shape):
    def call(x, *affine):
        return norm(x, shape[-1:], *affine)

    assert_matches_cpu(call, sample(*shape), *sample(parameters, shape[-1]).unbind(), grad=True)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.max_pool2d(x, 3, 2, 1, return_indices=True),
        lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
        lambda x: F.interpolate(x, scale_factor=2.0),
        lambda x: F.interpolate(x, scale_factor=0.7, mode="bilinear"),
    ],
)
def test_a_thread_takes_several_channels(call, layout):
    assert_matches_cpu(call, layout(sample(2, 8, 9, 7)), grad=True)
