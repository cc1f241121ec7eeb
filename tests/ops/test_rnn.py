import copy
from functools import partial

import pytest
import torch
from torch import nn
from torch.func import functional_call
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from parity import assert_matches_cpu, assert_raises_like_cpu, sample, scattered


def assert_module_matches_cpu(module, *inputs):
    def call(parameters, *inputs):
        return functional_call(copy.deepcopy(module).to(inputs[0].device), parameters, inputs)

    parameters = {name: value.detach() for name, value in module.named_parameters()}
    assert_matches_cpu(call, parameters, *inputs, grad=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
@pytest.mark.parametrize(
    "options", [{"batch_first": True}, {"num_layers": 2, "bidirectional": True, "bias": False}]
)
def test_sequences(kind, options, dtype):
    assert_module_matches_cpu(
        kind(3, 5, dtype=dtype, **options), scattered(sample(2, 4, 3, dtype=dtype))
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_cells_with_a_strided_state(dtype):
    x, h, c = (scattered(sample(4, width, dtype=dtype)) for width in (3, 5, 5))
    assert_module_matches_cpu(nn.LSTMCell(3, 5, dtype=dtype), x, (h, c))
    assert_module_matches_cpu(nn.GRUCell(3, 5, dtype=dtype), x, h)


def test_a_state_of_the_wrong_size_raises():
    assert_raises_like_cpu(
        lambda x, h: nn.GRUCell(3, 5).to(x.device)(x, h), sample(4, 3), sample(2, 5)
    )


KINDS = [
    nn.LSTM,
    nn.GRU,
    nn.RNN,
    partial(nn.LSTM, proj_size=2),
    partial(nn.RNN, nonlinearity="relu"),
]


class Packed(nn.Module):
    def __init__(self, rnn):
        super().__init__()
        self.rnn = rnn

    def forward(self, x):
        out, state = self.rnn(pack_padded_sequence(x, [2, 4, 1], enforce_sorted=False))
        return pad_packed_sequence(out)[0], state


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("kind", KINDS)
def test_packed_sequences(kind):
    assert_module_matches_cpu(Packed(kind(3, 5, 2, bidirectional=True)), sample(4, 3, 3))


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("kind", KINDS)
def test_inference_mode_without_a_batch(kind):
    module = kind(3, 5, 2, dropout=0.5).eval()

    @torch.inference_mode()
    def call(x):
        return copy.deepcopy(module).to(x.device)(x)

    assert_matches_cpu(call, sample(4, 3))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_dropout_between_layers(kind):
    x = sample(4, 2, 3)
    assert_module_matches_cpu(kind(3, 5, 2, dropout=1), x)
    module, x = kind(3, 5, 2, dropout=0.5).to("vk"), x.to("vk")
    results = []
    for seed in 1, 1, 2:
        torch.manual_seed(seed)
        results.append(module(x)[0])
    assert results[0].equal(results[1])
    assert not results[0].equal(results[2])


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_an_empty_batch(kind):
    assert_module_matches_cpu(kind(3, 5), sample(4, 0, 3))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_complex_numbers(kind):
    module = kind(3, 2, dtype=torch.complex128)

    def call(parts):
        out, _ = copy.deepcopy(module).to(parts.device)(torch.view_as_complex(parts))
        return torch.view_as_real(out)

    parts = sample(3, 2, 3, 2, dtype=torch.float64)
    assert_matches_cpu(call, parts, grad=True)
    assert_matches_cpu(torch.inference_mode()(call), parts)


def test_doubles_on_a_device_without_them(run_python):
    code = """
        for kind in torch.nn.LSTM, torch.nn.GRU:
            module, x = kind(3, 2).double(), torch.randn(3, 2, 3).double().requires_grad_()
            outs = module(x)[0], module.to("vk")(x.to("vk"))[0].cpu()
            torch.testing.assert_close(*outs)
    """
    run_python(code, TORCH_VK_PROFILE="apple")
